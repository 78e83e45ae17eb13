"""Countries and US states. Millions live in each, so naming one gives nobody away.

Those that are often a person's name, such as Georgia, Jordan and Washington, are left out.
"""

_NAMES = """
    afghanistan africa albania algeria angola antarctica argentina armenia australia austria
    azerbaijan bahamas bahrain bangladesh barbados belarus belgium belize bhutan bolivia bosnia
    botswana brazil britain bulgaria burundi cambodia cameroon canada chile china colombia congo
    croatia cyprus czechia denmark ecuador egypt eritrea estonia ethiopia europe fiji finland gabon
    gambia germany ghana greece greenland guatemala guinea guyana haiti honduras hungary iceland
    indonesia iran iraq italy jamaica japan kazakhstan korea kosovo kuwait kyrgyzstan laos latvia
    lebanon lesotho liberia libya lithuania luxembourg madagascar malawi malaysia maldives malta
    mauritania mauritius mexico moldova mongolia montenegro morocco mozambique myanmar namibia nepal
    netherlands nicaragua nigeria norway oman pakistan palestine panama paraguay peru philippines
    poland portugal qatar romania russia rwanda scotland senegal serbia singapore slovakia slovenia
    somalia spain sudan suriname sweden switzerland syria taiwan tajikistan tanzania thailand
    tunisia turkey turkmenistan uganda ukraine uruguay usa uzbekistan venezuela vietnam yemen zambia
    zimbabwe

    alabama alaska arizona arkansas california colorado connecticut delaware florida hawaii idaho
    illinois iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota
    mississippi missouri nebraska nevada ohio oklahoma oregon pennsylvania tennessee texas utah
    vermont wisconsin wyoming
"""
COUNTRIES_AND_STATES = frozenset(_NAMES.split())
