import pytest

from landing_core.base.encodings import codec_for, country_of, decode


@pytest.mark.parametrize(
    ("sender", "timezone", "country"),
    [
        ("ops@sample.example.CZ", "Europe/London", "cz"),
        ("ops@haulier.example", "Europe/Prague", "cz"),
        ("ops@sample.example.io", "Europe/Warsaw", "pl"),
        (None, "Asia/Tokyo", "jp"),
        ("ops@sample.рф", "UTC", "uk"),
        ("", "", "uk"),
    ],
)
def test_the_country_is_the_senders_else_the_time_zones(sender, timezone, country):
    assert country_of(sender, timezone) == country


@pytest.mark.parametrize(
    ("text", "encoding", "country"),
    [
        ("Děčín", "cp1250", "cz"),
        ("Łódź", "cp1250", "pl"),
        ("Genève", "cp1252", "uk"),
        ("Iğdır", "cp1254", "tr"),
        ("Москва", "cp1251", "ru"),
        ("กรุงเทพมหานคร", "cp874", "th"),
        ("東京①", "cp932", "jp"),
        ("Děčín", "utf-8", "uk"),
    ],
)
def test_one_word_is_enough_with_the_right_country(text, encoding, country):
    assert decode(f"Depot {text} 1".encode(encoding), country=country) == f"Depot {text} 1"


def test_a_label_means_what_it_does_to_a_browser():
    labels = [" Latin1", "ks_c_5601-1987", "GB2312", "utf8", "unknown-8bit", "iso-2022-kr", "base64", "\ud800"]
    assert list(map(codec_for, labels)) == ["cp1252", "cp949", "gb18030", "utf-8", None, None, None, None]
    assert decode(b"\x80", "iso-8859-1") == "€"
    assert decode("Köln".encode(), "unknown-8bit") == "Köln"


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    "text",
    [
        *("Łódź", "Plzeň", "Győr", "Dvořák", "Petrić", "Kovačič", "Timişoara", "Poznań", "Veľká Lomnica", "Wrocław"),
        *("ŻYWIEC", "České Budějovice, Müller", "Hočevar, Zupančič, Blažič, Kovač, Jurčič, Črnomelj, Šuštar, Žužek"),
    ],
)
def test_central_european_words_need_no_country(text, copies):
    assert decode(f"Depot {text} 1\n".encode("cp1250") * copies) == f"Depot {text} 1\n" * copies


@pytest.mark.parametrize(
    "text",
    [
        *("12 m³", "£12k, £m", "Price¹", "Nº 5, 1º Esqº", "Mª José", "20ºC", "¿Qué?", "¼ lb, ¾in", "Œuvre, cœur"),
        *("Giguère", "Giosuè", "Forlì", "Història", "Èric", "São João", "Camões", "Põhja", "Tromsø", "Août", "L'Haÿ"),
    ],
)
def test_western_words_and_signs_stay_as_they_are(text):
    assert decode(f"Depot {text} 1".encode("cp1252")) == f"Depot {text} 1"
