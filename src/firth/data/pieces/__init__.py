"""Word pieces, as BERT and GPT read them."""
