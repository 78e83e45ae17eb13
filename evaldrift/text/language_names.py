"""The languages that evaldrift tells apart, by their ISO 639-1 codes."""

ENGLISH = "English"
UNKNOWN_CODE = "und"

_READ_BY_MULTILINGUAL_MODEL = """
    ar:Arabic bg:Bulgarian ca:Catalan cs:Czech da:Danish de:German el:Greek en:English es:Spanish
    et:Estonian fa:Persian fi:Finnish fr:French gl:Galician gu:Gujarati he:Hebrew hi:Hindi
    hr:Croatian hu:Hungarian hy:Armenian id:Indonesian it:Italian ja:Japanese ka:Georgian ko:Korean
    ku:Kurdish lt:Lithuanian lv:Latvian mk:Macedonian mn:Mongolian mr:Marathi ms:Malay my:Burmese
    nl:Dutch no:Norwegian pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak sl:Slovenian
    sq:Albanian sr:Serbian sv:Swedish th:Thai tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese
    zh:Chinese
"""
_READ_BY_NO_DEFAULT_MODEL = """
    am:Amharic az:Azerbaijani bn:Bengali cy:Welsh dz:Dzongkha eu:Basque ga:Irish ha:Hausa ig:Igbo
    is:Icelandic kk:Kazakh km:Khmer kn:Kannada lo:Lao mg:Malagasy ml:Malayalam mt:Maltese ne:Nepali
    om:Oromo or:Odia pa:Punjabi ps:Pashto rw:Kinyarwanda si:Sinhala so:Somali sw:Swahili ta:Tamil
    te:Telugu tl:Tagalog ug:Uyghur uz:Uzbek yo:Yoruba zu:Zulu
"""


def _names_by_code(listed: str) -> dict[str, str]:
    return {pair[:2]: pair[3:] for pair in listed.split()}


NAMES = _names_by_code(_READ_BY_MULTILINGUAL_MODEL + _READ_BY_NO_DEFAULT_MODEL)
NAMES[UNKNOWN_CODE] = "an unknown language"
READ_BY_MULTILINGUAL_MODEL = frozenset(_names_by_code(_READ_BY_MULTILINGUAL_MODEL).values())
