package movein

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Result is what an import did, or would do. It holds no secret.
type Result struct {
	Source string   `json:"source"`
	DryRun bool     `json:"dry_run"`
	Parts  []Part   `json:"parts"`    // only those of which there was something
	Left   []Remark `json:"left_out"` // what was not carried over
	Notes  []Remark `json:"notes"`    // what was, and needs a look
}

// A Part counts the things of one kind.
type Part struct {
	Name     string `json:"name"`
	Imported int    `json:"imported"`
	Already  int    `json:"already"` // the home has them, or had them from an earlier import
	Left     int    `json:"left_out"`
}

// A Remark is about one thing.
type Remark struct {
	Part string `json:"part"`
	Item string `json:"item,omitempty"` // "" if the reason starts with a file and line
	Why  string `json:"reason"`
}

var errOwn = errors.New("this home has its own, which stands")

func (m *move) begin(part string) { m.Parts = append(m.Parts, Part{Name: part}) }

func (m *move) part() *Part { return &m.Parts[len(m.Parts)-1] }

func (m *move) count(added bool) {
	if added {
		m.part().Imported++
	} else {
		m.part().Already++
	}
}

func (m *move) leave(item string, why error) {
	m.part().Left++
	m.Left = append(m.Left, Remark{m.part().Name, item, why.Error()})
}

func (m *move) note(item, format string, args ...any) {
	m.Notes = append(m.Notes, Remark{m.part().Name, item, fmt.Sprintf(format, args...)})
}

// finish masks last of all, when every secret has been seen.
func (m *move) finish() {
	m.Parts = slices.DeleteFunc(m.Parts, func(p Part) bool { return p == Part{Name: p.Name} })
	shorten := strings.NewReplacer(m.home.Dir, m.real.Dir, m.old.Dir+"/", "")
	for _, remarks := range [][]Remark{m.Left, m.Notes} {
		for i, r := range remarks {
			remarks[i].Item, remarks[i].Why = m.home.Secrets.Mask(shorten.Replace(r.Item)), m.home.Secrets.Mask(shorten.Replace(r.Why))
		}
	}
}
