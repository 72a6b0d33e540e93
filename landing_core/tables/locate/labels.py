"""The words by which a report marks a row that is not data. Each pattern suits both Python and Polars.

One that is run on every cell has no word boundary in it, which would take Polars off its fast path.
"""

# How the label of a totals row starts or ends, in the languages that partners most often write in.
_TOTAL = (
    r"(?:(?:grand|sub|sous|eind)[ -]?)?tota(?:ls?|al|le|ux|lt)|sum|(?:zwischen|end)?summe|(?:del)?summa|suma|insgesamt"
    r"|gesamt(?:summe|betrag|ergebnis)?|razem|ogółem|celkem|(?:mezi)?součet|spolu|ukupno|összesen|yhteensä|toplam|i alt"
    r"|jumlah|итого|всего|σύνολο|المجموع|合計|合计|小計|小计|総計|总计|합계|소계|총계"
)
_AVERAGE = "average|avg|mean|durchschnitt|moyenne"
_BALANCE = (
    r"(?:opening|closing|beginning|ending|starting|previous) balance"
    r"(?:\W*|\W+(?:[^\We]|e[^q]).*)"  # but "Opening Balance Equity" is an account
    r"|balance (?:as |at |on ).*"
    r"|(?:balance )?(?:(?:brought|carried) forward|[bc]/f(?:wd)?)|übertrag|à reporter|suma y sigue|a riportare"
    r"|(?:anfangs|end|begin|eind)saldo(?:\W.*)?|saldo (?:vortrag|inicial|final|iniziale|finale)|solde (?:initial|final)"
    r"|saldo (?:anterior|atual|actual)|(?:alter|neuer) (?:kontostand|saldo)|(?:ancien|nouveau) solde|期[初末]余额"
)
_OTHER_FIGURE = f"overall|summary|median|max|maximum|min|minimum|{_BALANCE}"
_BREAKDOWN = r"(?:of which|thereof|davon|waarvan|dont|di cui)(?:\W.*)?"
_SAP_TOTAL = r"\*{1,5}|(?:overall )?result|ergebnis"
_ROWS = "(?:row|record|line)s?"

MAY_BE_TOTAL = (
    rf"(?i:^\W{{0,4}}(?:{_TOTAL}|{_AVERAGE})(?:\W|$)|(?:^|\W)(?:{_TOTAL}|ergebnis)[ :*]{{0,4}}$"
    rf"|^(?:{_OTHER_FIGURE}|{_BREAKDOWN}|{_SAP_TOTAL}):?$)"
)
# "Total for Leeds" is a label, "Total Leeds" may be one, and "Total Ltd" is a customer.
IS_TOTAL = (
    rf"(?i:^\W{{0,4}}(?:(?:report|overall|page|net) )?(?:{_TOTAL})"
    r"(?:\W*$|\s*[:(]| (?:for|für|по|of|all|amount|value|due|net|gross|sum|général|general|generale)\b))"
)
# What stands before or after the word: the group that is added up, or the rest of a company's name.
TOTAL_OF = rf"(?i)^\W{{0,4}}(?:{_TOTAL})\W+(?P<after>.+?):?$|^(?P<before>.+?)\W+(?:{_TOTAL}|ergebnis)[ :*]{{0,4}}$"
STARTS_WITH_TOTAL = rf"(?i:^(?:{_TOTAL})\W)"
IS_RESULT = rf"(?i:^(?:{_SAP_TOTAL})$)"
ENDS_IN_TOTAL = rf"(?i:\W(?:{_TOTAL})[ :*]{{0,4}}$)"
# "All" and "All depots" may be a total or a category like any other, so only their figures can tell.
IS_ALL = (
    r"(?i:^\W?(?:all|overall|combined|consolidated|alle|tous|toutes|todos|todas|tutti|ensemble)(?: [a-z]+[sn])?\W?$)"
)
TO_DATE = r"(?i)^(?:[wmqy]td|(?:week|month|quarter|year)[ -]to[ -]date|full year)\b"
IS_GRAND_TOTAL = r"(?i)^\W{0,4}(?:(?:grand |report |overall )?tota\w+|summe|gesamt\w*)\W*$"
IS_COMPANY = r"(?i)^total (?:.+ )?(?:ltd|limited|plc|inc|llc|llp|corp|co|gmbh|ag|sa|sas|bv|nv|group|energies)\.?$"
IS_BALANCE = rf"(?i)^(?:{_BALANCE}):?$"
CLOSES = r"(?i)closing|^e[i]?nd|carried|c/f|final|ac?tual|neuer|nouveau|期末"  # in the label of a balance
PROFIT = r"(?:net|gross|operating) (?:profit|income|loss|earnings|profit ?/ ?\(?loss\)?)"
# Such words are common in data too, so they are sought only in the last rows.
INVOICE_FOOT = (
    rf"(?i:^(?:{PROFIT}|(?:net|gross)(?: amount| value)?|(?:netto|brutto)(?:betrag|summe)?|amount due"
    r"|(?:vat|gst|(?:sales )?tax|mwst|ust|tva|iva|btw|moms)(?:\W*[0-9][0-9.,]* ?%)?)\W*$)"
)
# What balances an entry: the net pay of a payslip, or the account through which a journal entry is settled.
IS_BALANCING = (
    r"(?i)^[0-9\W]*(?:net(?: pay| wages| salary| amount| à payer)?|take.home(?: pay)?|netto\w*|auszahlung\w*"
    r"|(?:petty )?cash(?: at bank| in hand)?|bank(?: current)?(?: account)?|(?:current|checking) account"
    r"|(?:trade |sundry )?(?:debtors|creditors)|.*(?:receivable|payable)s?|accruals|prepayments"
    r"|.*(?:clearing|control) account|suspense|kasse|forderungen|verbindlichkeiten|banque|caisse|banco)[0-9\W]*$"
)
# In lines of names: the first is a class of accounts, or another is a way to pay. Then "Cash" is one part of a total.
LISTS_ACCOUNTS = (
    r"(?im)\A.*\b(?:assets|liabilities|capital|funds|balances|receipts|payments|sales|revenue|income|expenses|costs)\b"
    r"|\n(?:credit |debit |gift )?(?:card|cheque|check|voucher)s?$"
)
IS_BREAKDOWN = rf"(?i)^{_BREAKDOWN}$"
IS_AVERAGE = rf"(?i)^\W{{0,4}}(?:{_AVERAGE})\W*$"

GROUP_COUNT = r"^\(?(?:1 [a-z]+|[0-9]+ [a-z]+(?:s|en|\(s\)))\)?$"  # 3 invoices
ROW_COUNT = (
    rf"(?i:^\W{{0,9}}(?:(?:total |number of |no\.? of ){_ROWS}|(?:total )?{_ROWS}[ _]?count|rows|records|count|anzahl"
    r"|trailer|trl|footer|eof)(?:[ :=]+[0-9]|\W*$)"
    r"|^\W{0,9}(?:total\W+)?[0-9][0-9,]* (?:(?:row|record)(?:s|\(s\))?|datensätze|zeilen|lignes|registros)"
    r"(?: [a-z]+| in set .*)?\W*$)"
)
TRAILER_TAG = r"(?i:^(?:t|tr|trl|trlr|tlr|trailer|ftr|footer|eof|end|ctl|control|z+|9+)$)"
CAPTION = r"^([^:0-9]{2,40}):(?:\s|$)"  # "Customer: Acme"
PROSE = r"^\S+ (?:\S+ )*(?:[a-z]{4,}|is|are|ist|est) \S|^(?:\S+ ){2,}[a-z]{4,}|^(?:\S+ ){6}"
AMOUNT = r"(?:^|[^0-9.,])([0-9]+(?:[.,][0-9]{3})*[.,][0-9]{2})(?:$|[^0-9.,%])"
UNITS = "[^0-9#]+"  # under a header: pcs, GBP, (kg)
RULE = r"^[-=_*+~` ]{3,}$"
NOTE = (
    r"(?i:^(?:#|[*†‡]{1,3}) [a-z]"
    r"|^\W{0,9}(?:(?:report |file )?(?:generated|printed|exported|created|produced|prepared|extracted|run)"
    r"(?:\s*:| (?:by|on|at|from|with|date|[0-9]))|page [0-9]|(?-i:END)\W*$"
    r"|(?:erstellt|gedruckt|exportiert) (?:am|von)|(?:généré|imprimé|édité) (?:le|par)|(?:generado|impreso) (?:el|por)"
    r"|alle (?:beträge|preise|bedragen) |end of (?:report|file|data|list|export|statement)"
    r"|(?:source|notes?|disclaimer)\s*:|(?:strictly |private and |company )?confidential(?:\W*$|\s*[-–:,.])"
    r"|copyright |©|all (?:amounts|prices|figures) ))"
)
# An export that hit a limit, or the error that ended it.
CUT_SHORT = (
    r"(?i:^\W{0,9}(?:ORA-[0-9]{5}|Msg [0-9]+, Level|(?:fatal |sql )?error\s*:)"
    r"|\b(?:results?|output|export|report|data|rows|list) (?:(?:was|were|is|are|has been|have been) )?truncated"
    r"|exceeded the allowed volume|(?:row|export) limit (?:of [0-9,]+ )?(?:was )?(?:reached|exceeded)"
    r"|only the first [0-9,]+ (?:rows|records|results))"
)
SHOWN_OF = r"(?i)^\W{0,9}(?:showing|displaying) (?:\w+ )?(?:[0-9,]+ ?(?:to|-|–) ?)?([0-9,]+) of ([0-9][0-9,]{0,20})"
PAGE_NUMBER = r"(?i)(?:\b(?:page|seite):? *| {3})[0-9]+"
NIL_RETURN = r"(?i:^\W{0,9}(?:no (?:data|rows|records|results|transactions)(?:\W|$)|nil return|nothing to report))"
