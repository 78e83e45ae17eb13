import random
from collections import Counter

import numpy as np
import pytest

from evaldrift.models import DEFAULT_MODEL, MULTILINGUAL_MODEL
from evaldrift.models.encoder import ModelEncoder
from tests.drift.sundays import EVAL, stored_memory, texts_of, weekly
from tests.running import command, read_rows, run

# Each is a list of things, and the ways of asking about one.
THAI_BANK = (
    "บัตรเครดิต บัญชีเงินฝาก รหัสผ่าน การโอนเงิน ค่าธรรมเนียม สินเชื่อบ้าน ดอกเบี้ย ตู้เอทีเอ็ม",
    "ขอสอบถามเรื่อง{} อยากทราบเกี่ยวกับ{} มีปัญหากับ{} ช่วยอธิบาย{}หน่อย {}คืออะไร ขอข้อมูล{}",
)
THAI_PETS = ("อาหารสุนัข วัคซีนแมว ตู้ปลา กรงนก กระต่ายป่วย การอาบน้ำม้า เต่าทะเล ลูกไก่", THAI_BANK[1])
AMHARIC = (
    "ካርድ ሂሳብ ብድር ክፍያ ገንዘብ ወለድ ባንክ ቁጠባ",
    "ስለ_{}_ማወቅ_እፈልጋለሁ {}_ምንድን_ነው {}_እንዴት_ነው_የሚሰራው በ{}_ላይ_ችግር_አለብኝ የ{}_መረጃ_ስጠኝ",
)
CHEROKEE = ("ᎠᏕᎳ ᎠᎹ ᎩᎵ ᏪᏌ ᎦᏚ ᏅᏯ ᎠᏥᎸ ᎤᎾᎵ", "ᎦᏙ_ᎤᏍᏗ_{} ᎭᏢ_{} ᎠᏆᏚᎵ_{} {}_ᎣᏍᏓ ᎯᎠ_{}_ᏍᎩ")


def asked(language, count, seed=0):
    things, ways = (part.split() for part in language)
    rng = random.Random(seed)
    endings = ["", "?", "!", "...", "??"]
    return [
        rng.choice(ways).replace("_", " ").format(rng.choice(things)) + rng.choice(endings)
        for _ in range(count)
    ]


def eval_set(language):
    return sorted(set(asked(language, 90, seed=9)))


def test_thai_is_judged_by_the_multilingual_model():
    good = run(eval=eval_set(THAI_BANK), prod=asked(THAI_BANK, 400))
    assert (good.code, good.drift["model"]) == (0, MULTILINGUAL_MODEL)
    assert "since 100% of traffic is in Thai" in good.summary
    new = run(eval=eval_set(THAI_BANK), prod=asked(THAI_PETS, 400))
    assert new.code == 1 and new.drift["uncovered"]["share"] > 0.5


def test_english_is_judged_by_the_english_model():
    found = run(eval=EVAL, prod=texts_of(0))
    assert found.drift["model"] == DEFAULT_MODEL and "multilingual" not in found.summary


def test_a_language_that_the_eval_set_lacks_is_a_missing_kind():
    found = run(eval=EVAL, prod=texts_of(0, asked(THAI_BANK, 175)))
    assert found.code == 1
    assert "the eval set lacks queries in Thai" in found.report["headline"]


@pytest.mark.parametrize("language", [AMHARIC, CHEROKEE])
def test_text_that_neither_model_reads_is_unknown(language, capsys):
    sides = {"eval": eval_set(language), "prod": asked(language, 400)}
    found = run(on_unknown="fail", **sides)
    assert (found.code, found.drift["verdict"]) == (2, "unknown")
    assert "which the model cannot read" in found.summary and "Set `model`" in found.summary
    assert command("refresh", to="picks.jsonl", **sides) == 2
    assert "cannot read" in capsys.readouterr().err


def test_the_english_model_is_kept_if_it_is_set_and_gives_no_verdict_on_thai():
    found = run(eval=eval_set(THAI_BANK), prod=asked(THAI_PETS, 400), model=DEFAULT_MODEL)
    assert found.drift["verdict"] == "unknown"
    assert "Remove the `model` setting" in found.summary


def test_the_multilingual_model_is_kept_when_the_other_language_goes():
    assert weekly(0, asked(THAI_BANK, 100)).drift["model"] == MULTILINGUAL_MODEL
    began = stored_memory()["began"]
    later = weekly(1)
    assert later.drift["model"] == MULTILINGUAL_MODEL and "as it was in earlier" in later.summary
    assert stored_memory()["began"] == began


def test_the_english_model_is_kept_until_the_new_language_is_tested():
    weekly(0)
    found = weekly(1, asked(THAI_BANK, 175))
    assert found.drift["model"] == DEFAULT_MODEL
    [thai] = [kind for kind in found.drift["kinds"] if kind["status"] == "missing"]
    assert thai["name"] == "queries in Thai" and thai["first_seen"]
    added = [{**EVAL[0], "id": f"th{n}", "query": x} for n, x in enumerate(eval_set(THAI_BANK))]
    mended = weekly(2, asked(THAI_BANK, 175), eval=EVAL + added)
    assert mended.drift["model"] == MULTILINGUAL_MODEL and "begins again" in mended.summary


def test_the_converted_model_agrees_with_the_original():
    from sentence_transformers import SentenceTransformer

    texts = ["Wo ist meine Karte?", *asked(THAI_BANK, 3)]
    expected = SentenceTransformer(MULTILINGUAL_MODEL).encode(texts, normalize_embeddings=True)
    assert np.allclose(ModelEncoder(MULTILINGUAL_MODEL).encode(texts), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["utehy-vi/queries", "xsid/zh"])
def test_a_good_eval_set_of_real_queries_is_not_red(data, name):
    texts = [row["text"] for row in read_rows(data / f"{name}.jsonl")]
    texts = random.Random(0).sample(texts, 700)
    assert run(eval=texts[:200], prod=texts[200:]).drift["verdict"] in ("fresh", "aging")


def test_the_gate_clusters_thai_queries_by_their_subjects():
    bank, pets = eval_set(THAI_BANK), eval_set(THAI_PETS)
    evals = [{"id": f"bank{n}", "query": text} for n, text in enumerate(bank)]
    evals += [{"id": f"pets{n}", "query": text} for n, text in enumerate(pets)]
    results = [{"id": row["id"], "score": 0.9} for row in evals]
    clusters = run(eval=evals, results=results, metric="score").gate["clusters"]
    largest = [Counter(x[:4] for x in cluster["ids"]).most_common(1)[0][1] for cluster in clusters]
    assert len(clusters) > 1 and sum(largest) >= 0.9 * len(evals)
