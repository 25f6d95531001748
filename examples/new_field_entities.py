"""Tag a field's entities from its raw text and a few labelled sentences: new_field_entities.py CORPUS LABELLED TEXT"""

import sys

import firth

corpus, labelled, text = sys.argv[1:]
vectors = firth.train(corpus, firth.FastText())  # its n-grams serve the names that the corpus lacks
tagger = firth.finetune(vectors, firth.Tag(), train=labelled, progress=True)
print(f"F1 on held-out sentences: {tagger.info()['history'][0]['dev']['score']:.2f}")
for entity in tagger.predict(text)[0].entities:
    print(entity.text, entity.label, sep="\t")
