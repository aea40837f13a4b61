"""Ship names. A ship refuses a whole message over one name that it cannot parse."""

import re

# The syllables of Urbit's phonetic base.
_PREFIXES = """
    bac bal ban bar bat bic bid bil bin bis bit bol bon bor bos bot dab dac dal dan dap dar das dat
    dav dib dif dig dil din dir dis div doc dol don dop dor dos dot dov doz fab fad fal fam fan fas
    fid fig fil fin fip fir fit fod fog fol fon fop for fos fot hab hac had hal han hap har has hat
    hav hid hil hin hob hoc hod hol hop hos lab lac lad lag lan lap lar las lat lav lib lid lig lin
    lis lit liv loc lod lom lon lop lor los mac mag mal map mar mas mat mic mid mig mil min mip mir
    mis mit moc mod mog mol mon mop mor mos mot nac nal nam nap nar nat nav nib nid nil nim nis noc
    nod nol nom nop nor nos nov pac pad pag pal pan par pas pat pic pid pil pin pit poc pod pol pon
    pos rab rac rad rag ral ram ran rap rav rib ric rid rig ril rin rip ris rit riv roc rol ron rop
    ros rov sab sal sam san sap sar sat sav sib sic sid sig sil sim sip sit siv soc sog sol som son
    sop sor sov tab tac tad tag tal tam tan tap tar tas tic tid til tim tin tip tir tob toc tod tog
    tol tom ton top tor wac wal wan wat wic wid win wis wit wol wor
"""
_SUFFIXES = """
    bec bel ben bep ber bes bet bex bud bur bus byl byn byr byt deb dec def deg del dem den dep der
    des det dev dex duc dul dun dur dus dut dux dyl dyn dyr dys dyt feb fed fel fen fep fer fes fet
    fex ful fun fur fus fyl fyn fyr heb hec hep hes het hex hul hus hut leb lec led leg len lep ler
    let lev lex luc lud lug lun lup lur lus lut lux lyd lyn lyr lys lyt lyx meb mec med meg mel mep
    mer mes met mev mex mud mug mul mun mur mus mut myl myn myr neb nec ned nel nem nep ner nes net
    nev nex nub nul num nup nus nut nux nyd nyl nym nyr nys nyt nyx pec ped peg pel pem pen per pes
    pet pex pub pun pur put pyl pyx reb rec red ref reg rel rem ren rep res ret rev rex ruc rud rul
    rum run rup rus rut rux ryc ryd ryg ryl rym ryn ryp rys ryt ryx seb sec sed sef seg sel sem sen
    sep ser set sev sub sud sug sul sum sun sup sur sut syd syl sym syn syp syr syt syx teb tec ted
    teg tel tem ten tep ter tes tev tex tuc tud tug tul tun tus tux tyc tyd tyl tyn typ tyr tyv web
    wed weg wel wen wep wer wes wet wex wyc wyd wyl wyn wyt wyx zod
"""
_SUFFIX = f"(?:{'|'.join(_SUFFIXES.split())})"
_WORD = f"(?:{'|'.join(_PREFIXES.split())}){_SUFFIX}"

SHIP = re.compile(
    rf"(?<![\w~/])(~(?!dozzod)(?:{_WORD}(?:-{_WORD}){{0,3}}(?:--{_WORD}(?:-{_WORD}){{3}})?|{_SUFFIX}))"
    r"(?!-*\w|/)"
)
"""A name from a galaxy's to a comet's that stands alone, not inside a word or a path."""


def ship_name(spelling: str) -> str | None:
    """The name with its `~`, or None if it is not a ship's."""
    name = "~" + spelling.strip().lower().removeprefix("~")
    return name if SHIP.fullmatch(name) else None
