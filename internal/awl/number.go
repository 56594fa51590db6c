package awl

import (
	"cmp"
	"strconv"
	"strings"
)

// A decimal is the number 0.digits × 10^point. Unlike a float it tells long
// identifiers apart, and unlike a big.Rat it costs nothing for 1e999999999.
type decimal struct {
	sign   int
	digits string // with no zero at either end
	point  int
}

func parseDecimal(s string) (decimal, bool) {
	d := decimal{sign: 1}
	s, negative := strings.CutPrefix(s, "-")
	if negative {
		d.sign = -1
	} else {
		s = strings.TrimPrefix(s, "+")
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(s[i+1:], 10, 32)
		if err != nil {
			return decimal{}, false
		}
		s, d.point = s[:i], int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if !isDigits(whole + fraction) {
		return decimal{}, false
	}
	d.digits = strings.TrimLeft(whole+fraction, "0")
	d.point += len(d.digits) - len(fraction)
	if d.digits = strings.TrimRight(d.digits, "0"); d.digits == "" {
		return decimal{}, true
	}
	const farthest = 1 << 30 // so that the exponent which String writes can be read again
	return d, -farthest < d.point && d.point < farthest
}

func isDigits(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789") == "" }

func (d decimal) compare(e decimal) int {
	return cmp.Or(cmp.Compare(d.sign, e.sign), d.sign*cmp.Or(cmp.Compare(d.point, e.point), cmp.Compare(d.digits, e.digits)))
}

// String has one form for each number, with an exponent only to spare many zeros.
func (d decimal) String() string {
	const manyZeros = 64
	sign, zeros := "", d.point-len(d.digits)
	if d.sign < 0 {
		sign = "-"
	}
	switch {
	case d.sign == 0:
		return "0"
	case zeros > manyZeros || d.point < -manyZeros:
		return sign + d.digits + "e" + strconv.Itoa(zeros)
	case zeros >= 0:
		return sign + d.digits + strings.Repeat("0", zeros)
	case d.point > 0:
		return sign + d.digits[:d.point] + "." + d.digits[d.point:]
	}
	return sign + "0." + strings.Repeat("0", -d.point) + d.digits
}

func (d decimal) value() Value { return Value{kind: kindNumber, scalar: d.String()} }

// number returns the number that v is, or that it spells.
func (v Value) number() (decimal, bool) { return parseDecimal(strings.TrimSpace(v.scalar)) }
