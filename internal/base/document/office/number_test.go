package office

import "testing"

// Whole files are tested through package document.

func TestANumberIsShownAsItsFormatSays(t *testing.T) {
	for _, c := range []struct {
		code, value string
		from1904    bool
		want        string
	}{
		{"dd/mm/yyyy", "59", false, "1900-02-28"},
		{"dd/mm/yyyy", "61", false, "1900-03-01"},
		{"mmm", "1", true, "1904-01-02"},
		{"yyyy", "-1", false, "-1"},
		{"yyyy", "3e6", false, "3000000"},
		{"h:mm", "0.75", false, "18:00:00"},
		{"[mm]:ss", "2", false, "48:00:00"},
		{"0.0%", "0.125", false, "12.5%"},
		{`[Red]0\d "days"`, "3", false, "3"},
		{"yyyy", "soon", false, "soon"},
	} {
		if got := customFormat(c.code).show(c.value, c.from1904); got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.value, c.code, got, c.want)
		}
	}
}

func TestColumnLetters(t *testing.T) {
	for letters, column := range map[string]int{"A": 1, "Z": 26, "AA": 27, "ZZ": 702, "XFD": maxColumn} {
		if lettersOf(column) != letters || columnOf(letters+"12") != column {
			t.Errorf("%d gives %s, and %s gives %d", column, lettersOf(column), letters, columnOf(letters+"12"))
		}
	}
}
