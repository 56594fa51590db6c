package pdf

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// loadEncoding gives meaning to the codes of a font with one byte for each.
func (f *File) loadEncoding(ft *font, d dict) {
	custom := f.dict(d["Encoding"])
	base := f.name(d["Encoding"]) + f.name(custom["BaseEncoding"]) // at most one is there
	table := charmap.Windows1252
	if base == "MacRomanEncoding" {
		table = charmap.Macintosh
	}
	for code := ' '; code <= 0xFF; code++ {
		ft.texts[int(code)] = string(table.DecodeByte(byte(code)))
	}
	if base == "" && f.name(d["Subtype"]) != "TrueType" {
		// Where the standard encoding of PostScript differs, in what prose uses.
		for i, r := range []rune("’‘'“ﬁﬂ–•”…—ß") {
			ft.texts[int("\x27\x60\xA9\xAA\xAE\xAF\xB1\xB7\xBA\xBC\xD0\xFB"[i])] = string(r)
		}
	}
	code := 0
	for _, item := range f.list(custom["Differences"]) {
		switch item := f.resolve(item).(type) {
		case float64:
			code = int(item)
		case name:
			if !f.spend(valueSize) {
				return
			}
			ft.texts[code] = glyphText(string(item[:min(len(item), maxGlyphText)]))
			code++
		}
	}
}

// glyphText reads a name such as "a", "eacute", "f_f_i", "one.sc" or "uni20AC".
func glyphText(glyph string) (text string) {
	glyph, _, _ = strings.Cut(glyph, ".")
	for part := range strings.SplitSeq(glyph, "_") {
		text += letterOf(part)
	}
	return text
}

func letterOf(glyph string) string {
	if len(glyph) == 1 || slices.Contains([]string{"ff", "fi", "fl", "ffi", "ffl"}, glyph) {
		return glyph
	}
	if sign, ok := lookUp(signs, glyph); ok {
		return sign
	}
	if digits, ok := strings.CutPrefix(glyph, "u"); ok {
		if code, err := strconv.ParseUint(strings.TrimPrefix(digits, "ni"), 16, 21); err == nil {
			return string(rune(code))
		}
	}
	if glyph == "" {
		return unknown
	}
	if mark, ok := lookUp(marks, glyph[1:]); ok {
		return norm.NFC.String(glyph[:1] + mark)
	}
	if small, ok := lookUp(signs, strings.ToLower(glyph)); ok {
		return strings.Map(unicode.ToUpper, small)
	}
	return unknown
}

// lookUp searches a table of "name=text" entries, which unlike a map costs
// nothing when the program starts.
func lookUp(table, key string) (string, bool) {
	_, rest, ok := strings.Cut(table, "\t"+key+"=")
	text, _, _ := strings.Cut(rest, "\t")
	return strings.TrimSuffix(text, "\n"), ok
}

const marks = "\tgrave=\u0300\tacute=\u0301\tcircumflex=\u0302\ttilde=\u0303\tmacron=\u0304\tbreve=\u0306\tdotaccent=\u0307" +
	"\tdieresis=\u0308\tring=\u030A\thungarumlaut=\u030B\tcaron=\u030C\tcommaaccent=\u0326\tcedilla=\u0327\togonek=\u0328"

const signs = "\tspace= \tnbspace= \tgrave=`" + `
	zero=0	one=1	two=2	three=3	four=4	five=5	six=6	seven=7	eight=8	nine=9
	period=.	comma=,	colon=:	semicolon=;	exclam=!	question=?	ellipsis=…	exclamdown=¡	questiondown=¿
	hyphen=-	endash=–	emdash=—	underscore=_	slash=/	backslash=\	bar=|	bullet=•	periodcentered=·
	quotesingle='	quotedbl="	quoteleft=‘	quoteright=’	quotedblleft=“	quotedblright=”
	quotesinglbase=‚	quotedblbase=„	guillemotleft=«	guillemotright=»	guilsinglleft=‹	guilsinglright=›
	parenleft=(	parenright=)	bracketleft=[	bracketright=]	braceleft={	braceright=}
	numbersign=#	percent=%	ampersand=&	asterisk=*	at=@	asciicircum=^	asciitilde=~
	dollar=$	cent=¢	sterling=£	yen=¥	euro=€	section=§	paragraph=¶	dagger=†	daggerdbl=‡
	copyright=©	registered=®	trademark=™	degree=°	onehalf=½	onequarter=¼	threequarters=¾
	plus=+	minus=−	multiply=×	divide=÷	plusminus=±	equal==	notequal=≠	approxequal=≈	fraction=/
	less=<	greater=>	lessequal=≤	greaterequal=≥	infinity=∞	arrowleft=←	arrowright=→	element=∈
	germandbls=ß	ae=æ	oe=œ	oslash=ø	lslash=ł	eth=ð	thorn=þ	dotlessi=ı
	acute=´	dieresis=¨	circumflex=ˆ	tilde=˜	cedilla=¸	caron=ˇ
	alpha=α	beta=β	gamma=γ	delta=δ	epsilon=ε	zeta=ζ	eta=η	theta=θ	iota=ι	kappa=κ	lambda=λ	mu=μ
	nu=ν	xi=ξ	omicron=ο	pi=π	rho=ρ	sigma=σ	tau=τ	upsilon=υ	phi=φ	chi=χ	psi=ψ	omega=ω`
