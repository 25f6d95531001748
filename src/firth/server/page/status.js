// A sign of life while the server works.

const QUIET_MILLISECONDS = 400; // quicker work needs none
const TICK_MILLISECONDS = 200;

const sign = document.querySelector("#status");
let timer = 0;

export function showWork() {
  const start = performance.now();
  endWork();
  timer = setInterval(() => {
    const elapsed = performance.now() - start;
    if (elapsed < QUIET_MILLISECONDS) return;
    sign.hidden = false;
    sign.lastElementChild.textContent = elapsed < 1000 ? "" : `${Math.floor(elapsed / 1000)} s`;
  }, TICK_MILLISECONDS);
}

export function endWork() {
  clearInterval(timer);
  sign.hidden = true;
}
