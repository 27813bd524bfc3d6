"""Patterns that find a program's formats for dates and times, such as yyyy-MM-dd HH:mm and %Y-%m-%d."""

_FIELD = r"(?:y{4}|yy|Y{4}|YY|M{1,4}|Do|d{1,4}|D{1,4}|E{3,4}|HH?|hh?|mmm?|ss|SSS?|fff|tt|zzz|ZZ|XXX)"
_SEPARATOR = r"(?:[-/.:_]|[,.]? |'?T'?)"
# Most fields are also units or initials, so a pattern needs one of these, which prose never has.
_CORE = (
    rf"(?:yyyy|YYYY|(?:MMMM?|EEEE?|dddd?){_SEPARATOR}{_FIELD}|{_FIELD}{_SEPARATOR}MMM|[MmDd][-/.]?(?:yy|YY)|(?:yy|YY)[-/.]?MM"
    r"|(?:dd|DD)[-/.](?:MM|mm)|(?:MM|mm)[-/.](?:dd|DD)|[Hh]{1,2}:(?:mm|MM)|HH\.?mm|mm:ss|MM:SS)"
)
_BY_LETTERS = (  # as in Java, .NET, Moment and Excel. A last letter may stand for AM or PM, or for the time zone
    rf"(?=(?:{_FIELD}{_SEPARATOR}?){{0,4}}?[MmDd]{{0,3}}?{_CORE}){_FIELD}(?:{_SEPARATOR}?{_FIELD}(?![a-ce-gi-ln-rt-x])){{0,15}}"
    r"(?:(?<=[msS])(?: ?[ZzX]|'Z'| [aA]| AM/PM))?"
)
_IN_OTHER_LANGUAGES = r"(?i:(?:tt|jj|dd|gg)[-/.]mm[-/.](?:jjjj|aaaa|jj|aa))"
_IN_PHP = r"(?:Y[-/.]m[-/.]d|[dj][-/.][mn][-/.][Yy]|m/d/[Yy])(?: H:i(?::s)?)?|H:i(?::s)?"
_DIRECTIVE = r"%[-_0^:]?[YymdeHIklMSfLpPBbAajZzTFRD]"
_NOT_PRINTF = r"%[-_0^:]?[YymHIMSBbAajZTFRD]"
_STRFTIME = (
    rf"(?=(?:{_DIRECTIVE}{_SEPARATOR}?){{0,3}}?{_NOT_PRINTF}){_DIRECTIVE}(?:{_SEPARATOR}?{_DIRECTIVE}){{0,15}}Z?(?!%)"
)
DATE_PATTERN = rf"(?<![A-Za-z0-9_%])(?:{_STRFTIME}|{_IN_OTHER_LANGUAGES}|{_BY_LETTERS}|{_IN_PHP})(?![A-Za-z0-9_])"
# A word that may begin a pattern although a space follows it, as in "MMMM d, yyyy".
FIRST_WORD = r"(?:[dDME]{1,4}+o?|[yY]{2}[yYMmdD]{0,6}+|[dDMm]{4}[yY]{2,4}+)[,.]? "
