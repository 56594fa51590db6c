"""Records what sentence-transformers makes of some awkward texts.

Usage: python reference.py > reference.jsonl

Needs `pip install sentence-transformers`. The tests need only the output.
"""

import base64
import json
from importlib.metadata import version

from sentence_transformers import SentenceTransformer

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
DEEPER = "sentence-transformers/all-MiniLM-L12-v2"

TEXTS = [
    "Where did I leave the spare key?",
    "Crème brûlée, naïve façade, Ångström, Łódź, Straße, Việt Nam",
    "来週の火曜日に東京で会議があります。我们明天去北京。𠀀豈々",
    "The ferry leaves at seven, and the market closes before noon. " * 40,
    "",
    " \t\r\n ",
    "a",
    "cafe\u0301 and caf\u00e9, Z\u0351\u036ba\u0308lgo",
    "İstanbul ISPARTA ΟΔΥΣΣΕΥΣ Привет, ЁЖИК ǅ ẞ",
    "내일 서울에서 만나요 がぎぐ パン",
    "مَرْحَبًا שָׁלוֹם नमस्ते दुनिया สวัสดีครับ",
    "Shipped 🎉🎉 thanks👍🏽 👩\u200d👩\u200d👧 ❤\ufe0f 🇳🇴 ☃",
    "nul\x00bell\x07 esc\x1b[0m del\x7f v\x0bf\x0cnel\x85 zero\u200bwidth soft\u00adhyphen \ufeffbom \ufffd pri\ue000vate",
    "no\u00a0break\u2003em\u3000wide\u2028line\u2029paragraph un\u0378assigned",
    "“Quoted” — it’s 5€ + $3 = ¿qué?… a^b|c~d `x` ½ ² ﬁne Ｗｉｄｅ ≠ \u037e \u1fef",
    "See /etc/nginx/sites-enabled/app.conf, PROJ-4821 and getUserByID(user_id=0x7f3a)",
    "[CLS] one[SEP]two [MASK] [mask] [UNK] [PAD] [unused1] ##ing [",
    "x" * 100 + " " + "x" * 101 + " " + "é" * 100 + " " + "y" * 900 + " end",
    "word " * 253 + "unaffordability",
    "漢" * 400,
]


def record(name: str, texts: list[str]) -> None:
    model = SentenceTransformer(name, device="cpu")
    for text in texts:
        ids: list[int] = model.tokenize([text])["input_ids"][0].tolist()
        vector = model.encode(text, normalize_embeddings=True)
        print(json.dumps({
            "by": f"sentence-transformers {version('sentence-transformers')}",
            "model": name,
            "text": text,
            "ids": ids,
            "vector": base64.b64encode(vector.astype("<f4").tobytes()).decode(),
        }, separators=(",", ":")))


if __name__ == "__main__":
    record(DEFAULT, TEXTS)
    record(DEEPER, TEXTS[:4])
