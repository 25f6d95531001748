// The library's warnings speak of inputs, rows and options, which a reader of the page does not see.

const REWORDINGS = [
  [
    /.*(no word that the model knows|no known word).*/s,
    "The model knows no word of a text that you typed, so the result is a guess. Is it for this language?",
  ],
  [
    /.* are longer than the window.* of ([\d,]*\d).*/s,
    "The model reads up to $1 tokens at once, so it saw only a part of what you typed.",
  ],
  [/(?<![\d,])1 word\(s\)/, "1 word"],
  [/word\(s\)/, "words"],
  [/ as (\[UNK\]|<unk>),/, " as $1, its sign for anything unknown,"],
];

export function inPlainWords(warning) {
  return REWORDINGS.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), warning);
}
