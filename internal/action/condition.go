package action

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/steward/steward/internal/base/lazy"
)

// A Condition is something to do if a successful run's result passes a test.
type Condition struct {
	If   string `json:"if" jsonschema:"FIELD OP VALUE, such as: failures > 2"`
	Then Then   `json:"then"`
}

// Then is an [Effect] as it is written.
type Then struct {
	Action     string `json:"action" jsonschema:"notify, log, create_google_doc or store_kg"`
	Message    string `json:"message,omitempty" jsonschema:"may hold {FIELD} and {date}"`
	Level      string `json:"level,omitempty"`
	File       string `json:"file,omitempty"`
	Title      string `json:"title,omitempty"`
	Folder     string `json:"folder,omitempty"`
	EntityType string `json:"entity_type,omitempty"`
}

// An Effect is what a condition asks for: a [NotifyEffect], [LogEffect],
// [DocEffect] or [StoreEffect].
type Effect interface{ effect() }

type (
	// A NotifyEffect is a notification on the console. Its level is info, success, warning or error.
	NotifyEffect struct{ Level, Message string }
	// A LogEffect is an entry for a file, whose path is relative to the home and starts with "logs/".
	LogEffect struct{ File, Message string }
	// A DocEffect asks the agent to put the result in a Google document.
	DocEffect struct{ Title, Folder string }
	// A StoreEffect keeps the result in memory.
	StoreEffect struct{ EntityType string }
)

func (NotifyEffect) effect() {}
func (LogEffect) effect()    {}
func (DocEffect) effect()    {}
func (StoreEffect) effect()  {}

const count = `(\d{1,3}(?:,\d{3})+|\d+)`

var (
	testSyntax  = lazy.Regexp(`(?is)^\s*([\pL\pN_]+)(?:\s*(>=|<=|==|!=|>|<)|\s+(contains|not_contains)\s)\s*(\S.*?)\s*$`)
	placeholder = lazy.Regexp(`\{[\pL\pN_]+\}`)
	found       = lazy.Regexp(`\bfound\s+` + count + `\s+([\pL_][\pL\pN_]*)`)
	scrapers    = map[string]func() *regexp.Regexp{
		"failures":      lazy.Regexp(`\b` + count + `\s+failures?\b`),
		"success_rate":  lazy.Regexp(`\bsuccess rate:\s*(\d+(?:\.\d+)?)\s*%`),
		"status":        lazy.Regexp(`\bstatus:\s*([\pL\pN_]+)`),
		"new_count":     lazy.Regexp(`\b` + count + `\s+new\b`),
		"updated_count": lazy.Regexp(`\b` + count + `\s+updated\b`),
	}
)

// A test is the parsed "if" of a condition, in lower case.
type test struct{ field, op, value string }

func parseTest(text string) (test, error) {
	m := testSyntax().FindStringSubmatch(strings.ToLower(text))
	if m == nil || strings.ContainsAny(m[4][:1], "=<>") {
		return test{}, fmt.Errorf("the condition %q must have the form FIELD OP VALUE, where OP is >, <, >=, <=, ==, !=, contains or not_contains", text)
	}
	t := test{field: m[1], op: m[2] + m[3], value: strings.Trim(m[4], `"'`)}
	if _, ok := number(t.value); !ok && strings.ContainsAny(t.op, "<>") {
		return test{}, fmt.Errorf("the condition %q needs one number after %s", text, t.op)
	}
	return t, nil
}

func number(text string) (float64, bool) {
	x, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	return x, err == nil
}

func (t test) holds(fields map[string]string) bool {
	have, present := fields[t.field]
	x, isNumber := number(have)
	y, wantsNumber := number(t.value)
	numbers := isNumber && wantsNumber
	switch t.op {
	case "contains":
		return present && strings.Contains(have, t.value)
	case "not_contains":
		return !present || !strings.Contains(have, t.value)
	case "==", "!=":
		return present && (have == t.value || numbers && x == y) == (t.op == "==")
	}
	return numbers && (x < y && t.op[0] == '<' || x > y && t.op[0] == '>' || x == y && len(t.op) == 2)
}

// scrape finds the fields of a result. The first mention of each counts.
func scrape(result string) map[string]string {
	// Models like to write "**Status:** late".
	text := strings.NewReplacer("*", "", "`", "").Replace(strings.ToLower(result))
	fields := map[string]string{}
	note := func(name, value string) {
		if _, seen := fields[name]; !seen {
			fields[name] = strings.ReplaceAll(value, ",", "")
		}
	}
	for _, m := range found().FindAllStringSubmatch(text, -1) {
		note("count", m[1])
		note(m[2], m[1])
	}
	for name, pattern := range scrapers {
		if m := pattern().FindStringSubmatch(text); m != nil {
			note(name, m[1])
		}
	}
	return fields
}

func checkConditions(conditions []Condition) error {
	for _, c := range conditions {
		if _, err := parseTest(c.If); err != nil {
			return err
		}
		if _, err := c.Then.resolve("action", "", strings.Clone); err != nil {
			return err
		}
	}
	return nil
}

// Effects returns what the conditions that hold for a result ask for.
func (a Action) Effects(result string, now time.Time) []Effect {
	if len(a.Conditions) == 0 {
		return nil
	}
	fields := scrape(result)
	expand := func(text string) string {
		return placeholder().ReplaceAllStringFunc(text, func(mark string) string {
			name := strings.ToLower(strings.Trim(mark, "{}"))
			if name == "date" {
				return now.Format(time.DateOnly)
			}
			return cmp.Or(fields[name], mark)
		})
	}
	var effects []Effect
	for _, c := range a.Conditions {
		t, _ := parseTest(c.If) // Parse has checked both halves
		if effect, _ := c.Then.resolve(a.Name, result, expand); t.holds(fields) {
			effects = append(effects, effect)
		}
	}
	return effects
}

func (t Then) resolve(name, result string, expand func(string) string) (Effect, error) {
	message := cmp.Or(expand(t.Message), result)
	switch strings.ToLower(t.Action) {
	case "notify":
		switch level := cmp.Or(strings.ToLower(t.Level), "info"); level {
		case "info", "success", "warning", "error":
			return NotifyEffect{Level: level, Message: message}, nil
		}
		return nil, fmt.Errorf("unknown level %q; use info, success, warning or error", t.Level)
	case "log":
		file := cmp.Or(t.File, fileName(name)+".log")
		if !filepath.IsLocal(file) || filepath.Clean(file) == "." || strings.HasPrefix(file, "~") {
			return nil, fmt.Errorf("the log file %q must be a name such as checks.log, since it is kept in logs/", t.File)
		}
		return LogEffect{File: filepath.Join("logs", file), Message: message}, nil
	case "create_google_doc":
		return DocEffect{Title: cmp.Or(expand(t.Title), name+" "+expand("{date}")), Folder: t.Folder}, nil
	case "store_kg":
		return StoreEffect{EntityType: cmp.Or(t.EntityType, "task_result")}, nil
	}
	return nil, fmt.Errorf(`a condition's "then.action" is %q; use notify, log, create_google_doc or store_kg`, t.Action)
}

func fileName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, name)
}
