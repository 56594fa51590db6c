package backup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/servers"
)

// A Secret is one that an archive lacks.
type Secret struct {
	File     string `json:"file"`               // in the home
	Variable string `json:"variable,omitempty"` // "" if the whole file is left out
	Remedy   string `json:"remedy"`
}

func secretFile(name string) Secret {
	switch top, rest, _ := strings.Cut(name, "/"); {
	case top == "logins" && strings.HasSuffix(rest, ".json"):
		server, _ := url.PathUnescape(strings.TrimPrefix(strings.TrimSuffix(rest, ".json"), "server-")) // it was escaped
		return Secret{File: name, Remedy: "steward mcp login " + server}
	case top == "logins":
		return Secret{File: top, Remedy: "steward mcp login, for each server that asks"}
	case top == home.TokenFile || top == home.MCPTokenFile:
		return Secret{File: name, Remedy: "give the daemon's new token to whatever calls it"}
	case top == "mcp":
		server, _, _ := strings.Cut(rest, "/")
		return Secret{File: path.Join(top, server), Remedy: "copy the server's own files, if it needs them"}
	}
	return Secret{File: name, Remedy: "copy the file, if you need it"}
}

// A redaction is a home's mixed files without their secrets. A secret that is
// written out becomes a variable, so all are entered again in the same way.
type redaction struct {
	home    *home.Home
	texts   map[string]string // by file
	values  map[string]string // that were taken out, by variable
	missing []Secret

	file     string
	referred map[string]bool // the variables that stand where a secret belongs

	reference, inURL, assigned *regexp.Regexp
}

func redact(h *home.Home) *redaction {
	r := &redaction{
		home: h, texts: map[string]string{}, values: map[string]string{}, referred: map[string]bool{},
		reference: regexp.MustCompile(`\$\{(\w+)\}|\$([A-Z_][A-Z\d_]*)\b`),
		inURL:     regexp.MustCompile(`(://[^/\s:@]*:)([^/\s]+)@|([?&]([\w.-]+)=)([^&#\s]+)`),
		assigned:  regexp.MustCompile(`([\w.-]+)["']?[ \t]*[=:][ \t]*`),
	}
	for _, step := range []struct {
		file  string
		clean func(text string) (string, error)
	}{{servers.File, r.servers}, {action.BookFile, r.actions}, {home.EnvFile, r.env}} { // .env last, for what the others refer to
		r.file = step.file
		text, err := userfile.Read(h.Path(step.file))
		if err == nil {
			text, err = step.clean(text)
		}
		if err != nil {
			r.missing = append(r.missing, Secret{File: step.file, Remedy: "copy the file, which has a fault that hides which parts of it are secret"})
		} else {
			r.texts[step.file] = text
		}
	}
	return r
}

func (r *redaction) lacks(variable, value string) {
	s := Secret{File: r.file, Variable: variable, Remedy: "steward config set " + variable}
	if r.values[variable] = value; !slices.Contains(r.missing, s) {
		r.missing = append(r.missing, s)
	}
}

// take returns what is to stand for a value that is in the place of a secret. The words say where that is.
func (r *redaction) take(value string, words ...string) string {
	if scheme, rest, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return scheme + " " + r.take(rest, words...)
	}
	for _, match := range r.reference.FindAllStringSubmatch(value, -1) {
		r.referred[match[1]+match[2]] = true
	}
	if _, isSwitch := home.Switch.Parse(value); isSwitch || strings.Trim(r.reference.ReplaceAllString(value, ""), " :") == "" {
		return value
	}
	if r.file == servers.File {
		value = r.home.Expand(value)
	}
	r.home.Secrets.Add(value)
	stem := strings.Join(strings.FieldsFunc(strings.ToUpper(strings.Join(words, " ")), func(c rune) bool {
		return (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	}), "_")
	if !home.IsSecret(stem) || stem[0] <= '9' {
		stem = "SECRET_" + stem + "_KEY"
	}
	variable := stem
	for n := 2; cmp.Or(r.values[variable], r.home.Getenv(variable), value) != value; n++ {
		variable = fmt.Sprint(stem, "_", n)
	}
	r.lacks(variable, value)
	return "${" + variable + "}"
}

// inURLs replaces the passwords and keys in the URLs of a text.
func (r *redaction) inURLs(text string, replace func(value, name string) string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return r.inURL.ReplaceAllStringFunc(text, func(found string) string {
		switch part := r.inURL.FindStringSubmatch(found); {
		case part[1] != "":
			return part[1] + replace(part[2], "password") + "@"
		case home.IsSecret(part[4]):
			return part[3] + replace(part[5], part[4])
		}
		return found
	})
}

func masked(string, string) string { return home.Masked }

// secretFrom returns where the secret starts in a text such as --token=X or "Authorization: X", and its name.
func (r *redaction) secretFrom(text string) (at int, name string) {
	for _, match := range r.assigned.FindAllStringSubmatchIndex(text, -1) {
		if name := text[match[2]:match[3]]; home.IsSecret(name) && match[1] < len(text) && !strings.Contains(text[:match[0]], "://") {
			return match[1], name
		}
	}
	return 0, ""
}

// comments cleans the lines that have been commented out, since old keys are often kept so.
func (r *redaction) comments(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if at, name := r.secretFrom(line); name != "" {
			line = line[:at] + home.Masked
		}
		lines[i] = r.home.Secrets.Mask(r.inURLs(line, masked))
	}
	return strings.Join(lines, "\n")
}

func (r *redaction) env(text string) (string, error) {
	lines, err := home.SplitEnv(r.home.Path(home.EnvFile), text)
	isSecret := func(l home.EnvLine) bool {
		return home.IsSecret(l.Name) || r.referred[l.Name] || r.inURLs(l.Value, masked) != l.Value
	}
	for _, l := range slices.Backward(lines) { // one refers only to those before it
		if l.Name != "" && home.IsSecret(l.Name) {
			for _, match := range r.reference.FindAllStringSubmatch(l.Text, -1) {
				r.referred[match[1]] = true
			}
		}
	}
	var out strings.Builder
	for _, l := range lines {
		switch {
		case l.Name == "":
			out.WriteString(r.comments(l.Text))
		case l.Name == assistant.DatabaseURL.Name: // no restore would use it
		case l.Value != "" && isSecret(l):
			r.lacks(l.Name, l.Value)
		default:
			out.WriteString(l.Text)
		}
	}
	return out.String(), err
}

// actions works on the text, so that it keeps the layout, and suits a file with a mistake in it.
func (r *redaction) actions(text string) (string, error) {
	var book struct {
		Actions []struct {
			Name    string
			Trigger struct{ Secret string }
		}
	}
	_ = json.Unmarshal([]byte(text), &book) // it only supplies names
	owners := map[string]string{}
	for _, a := range book.Actions {
		owners[a.Trigger.Secret] = a.Name
	}
	field := regexp.MustCompile(`(?i)("(secret|password)"\s*:\s*)("(?:[^"\\]|\\.)+")`)
	text = field.ReplaceAllStringFunc(text, func(found string) string {
		part := field.FindStringSubmatch(found)
		value, owner := strings.Trim(part[3], `"`), "mqtt"
		_ = json.Unmarshal([]byte(part[3]), &value) // or else it is taken as it is written
		if strings.EqualFold(part[2], "secret") {
			owner = "webhook " + owners[value]
		}
		replaced, _ := json.Marshal(r.take(value, owner, part[2])) // a string always encodes
		return part[1] + string(replaced)
	})
	return text, nil
}
