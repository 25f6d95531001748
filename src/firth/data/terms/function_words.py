"""The words that hold a sentence together, or count and date things, in English and in Chinese."""


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These may stand inside a term, as in "bank of england" or 工业和信息化部.
CONNECTIVES = _set_of("of the and for in on de da del der di du la van von 和 与 與")

ENGLISH = _set_of(
    """
    a an this that these those some any no none each every all both either neither other others another such same own
    many much more most few fewer less least several various certain enough i me my mine we us our ours you your yours
    he him his she her hers it its they them their theirs myself ourselves yourself yourselves himself herself itself
    themselves someone something anyone anything everyone everything nobody nothing who whom whose which what when
    where why how whoever whatever whenever wherever whereas whereby whether about above across after against along
    alongside amid among amongst around as at before behind below beneath beside besides between beyond by despite
    down during except from including inside into like near off onto out outside over per since than through
    throughout to toward towards under unlike until up upon versus via vs with within without or nor but so yet if
    unless because although though while whilst then thus hence therefore however am is are was were be been being
    have has had having do does did doing done become becomes became can cannot could may might must shall should will
    would ought not never ever always often sometimes usually also too very quite rather just only even still already
    again almost here there now ago away later earlier soon once twice yes please etc
    """
)
ENGLISH_NUMBERS = _set_of(
    """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion
    dozens hundreds thousands millions billions percent january february march april june july august september
    october november december monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow
    """
)
CONTRACTIONS = ("n't", "'re", "'ve", "'ll", "'d", "'m")

# Most Chinese words are known by the first letter of their tag in jieba's dictionary.
FUNCTION_TAGS = "cepruy"  # conjunctions, interjections, prepositions, pronouns, particles
UNSURE_TAGS = "dfmq"  # adverbs, localizers, numerals and measure words, among which it has 首都, 西部 and 一路 too
NUMBER_TAGS = "mq"
TIME_TAG = "t"
VERB_TAG = "v"
CHINESE = _set_of(
    """
    是 有 要 能 可 到 来 去 让 使 说 称 需 很 较 太 挺 您 们 时 有点 不会 没有 不能 能够 应该 必须 需要 成为
    作为 进行 予以
    """
)
# jieba may guess that one of these makes a word with the unknown characters beside it, or after it.
PARTICLES = "的了是等将对把被从及或说"
OPENERS = f"{PARTICLES}在以与同我愿"
