"""The usual column names of the tasks that a probe can learn too."""

from dataclasses import replace

from firth.data.labelled.records import LABEL, SECOND, TEXT, ColumnLayout

TEXT_NAMES = "text sentence texta review content body document comment message tweet query sentence1 文本 内容 评论"
FIRST_NAMES = "sentence1 text1 texta premise 1string question1 sentencea s1 first question query text"
SECOND_NAMES = "sentence2 text2 textb hypothesis 2string question2 sentenceb s2 second textpair sentence passage"
LABEL_NAMES = "label goldlabel class category target quality sentiment isduplicate intent topic labels y 标签 类别"
LABEL_SET_NAMES = f"labels label tags categories classes topics intents cats {LABEL_NAMES}"
SCORE_NAMES = "score similarity similarityscore relatednessscore rating label target sim y 分数 相似度"
TAG_NAMES = "tags tag nertags nertag labels label entities spans ner upos postags pos 标签"

CLASSIFY = ColumnLayout({TEXT: TEXT_NAMES, LABEL: LABEL_NAMES}, has_classes=True)
PAIR = ColumnLayout({TEXT: FIRST_NAMES, SECOND: SECOND_NAMES, LABEL: LABEL_NAMES}, has_classes=True)
MULTI_LABEL = replace(CLASSIFY, needed={TEXT: f"{TEXT_NAMES} commenttext", LABEL: LABEL_SET_NAMES}, has_label_sets=True)
MULTI_LABEL_PAIR = replace(PAIR, needed=PAIR.needed | {LABEL: LABEL_SET_NAMES}, has_label_sets=True)
SIMILARITY = ColumnLayout({TEXT: FIRST_NAMES, SECOND: SECOND_NAMES, LABEL: SCORE_NAMES}, has_numbers=True)
RATING = ColumnLayout({TEXT: TEXT_NAMES, LABEL: SCORE_NAMES}, has_numbers=True)
TAG = ColumnLayout({TEXT: f"{TEXT_NAMES} tokens words", LABEL: TAG_NAMES}, has_tags=True, has_spans=True)

# Of a file with a word to a row.
SENTENCE = "sentence"  # the role of a column that numbers the sentences
WORD_NAMES = "word token 字 词"
WORD_ROWS = ColumnLayout(
    {TEXT: f"{WORD_NAMES} form char character words tokens text", LABEL: TAG_NAMES},
    optional={SENTENCE: "sentence sentenceid sentenceidx sentid sent"},
)
