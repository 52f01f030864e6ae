"""The names of the months and their abbreviations, in lower case and without accents.

They are those of the Unicode CLDR for `LOCALES`, and a few other spellings. They are listed here
since loading them from Babel takes a sixth of a second in each process. Where two languages give
one word to different months, the earlier language has it.
"""

# Croatian is absent, since its word for October is the Polish one for November.
LOCALES = "en de de_AT fr es it pt nl da sv nb fi cs sk pl hu ro bs sr ru uk el tr ar"

_NAMES = (
    "ene enero gen gennaio ian ianuarie jaenner jan janeiro janner januar januara januari"
    " january janv janvier led leden ledna oca ocak sty styczen stycznia tammi tammikuu"
    " tammikuuta ιαν ιανουαριοσ ιανουαριου січ січень січня янв январь января јан јануар يناير",
    "feb febbraio febr febrero februar februara februari februarie february fev fevereiro fevr"
    " fevrier helmi helmikuu helmikuuta lut lutego luty sub subat uno unor unora φεβ φεβρουαριοσ"
    " φεβρουαριου лют лютии лютого феб фебруар февр февраль февраля فبراير",
    "bre brezen brezna maalis maaliskuu maaliskuuta maart maerz mar marc marca march marcius"
    " marco marec mars mart martie marts marz marzec marzo mrt μαρ μαρτιοσ μαρτιου бер березень"
    " березня мар март марта مارس",
    "abr abril apr april aprila aprile aprilie aprilis avr avril dub duben dubna huhti huhtikuu"
    " huhtikuuta kwi kwiecien kwietnia nis nisan απρ απριλιοσ απριλιου апр апрель апреля април"
    " квіт квітень квітня ابريل",
    "kve kveten kvetna mag maggio mai maio maj maja majus may mayo mayıs mei touko toukokuu"
    " toukokuuta μαι μαιοσ μαιου маи мая мај трав травень травня مايو",
    "cerven cervna cvn cze czerwca czerwiec giu giugno haz haziran iun iunie juin jun juna june"
    " junho juni junio junius kesa kesakuu kesakuuta ιουν ιουνιοσ ιουνιου июн июнь июня черв"
    " червень червня јун يونيو",
    "cervence cervenec cvc heina heinakuu heinakuuta iul iulie juil juillet jul jula julho juli"
    " julio julius july lip lipca lipiec lug luglio tem temmuz ιουλ ιουλιοσ ιουλιου июл июль"
    " июля лип липень липня јул يوليو",
    "ago agosto agu agustos aout aug august augusta augusti augustus augusztus elo elokuu"
    " elokuuta sie sierpien sierpnia srp srpen srpna αυγ αυγουστοσ αυγουστου авг август августа"
    " серп серпень серпня اغسطس",
    "eyl eylul sep sept septembar september septembra septembre septembrie septiembre set"
    " setembro settembre syys syyskuu syyskuuta szept szeptember wrz wrzesien wrzesnia zar zari"
    " σεπ σεπτεμβριοσ σεπτεμβριου вер вересень вересня сент сентябрь сентября сеп септембар"
    " سبتمبر",
    "eki ekim loka lokakuu lokakuuta oct october octobre octombrie octubre okt oktobar oktober"
    " oktobra ott ottobre out outubro paz pazdziernik pazdziernika rij rijen rijna οκτ οκτωβριοσ"
    " οκτωβριου жовт жовтень жовтня окт октобар октябрь октября اكتوبر",
    "kas kasım lis listopad listopada listopadu marras marraskuu marraskuuta noiembrie nov"
    " novembar november novembra novembre novembro noviembre νοε νοεμβριοσ νοεμβριου лист"
    " листопад листопада нов новембар нояб ноябрь ноября نوفمبر",
    "ara aralık dec decembar december decembra decembre decembrie des desember dez dezember"
    " dezembro dic dicembre diciembre gru grudnia grudzien joulu joulukuu joulukuuta pro"
    " prosince prosinec δεκ δεκεμβριοσ δεκεμβριου груд грудень грудня дек декабрь декабря дец"
    " децембар ديسمبر",
)
MONTHS = {name: month for month, names in enumerate(_NAMES, 1) for name in names.split()}
