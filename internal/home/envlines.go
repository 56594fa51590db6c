package home

// An EnvLine is one entry of a .env file, or the comments between two.
type EnvLine struct {
	Name, Value string // both "" for comments
	Text        string // as it is written
}

// NewEnvLine returns the entry that gives a variable a value.
func NewEnvLine(name, value string) EnvLine {
	return EnvLine{name, value, name + "=" + quote(value) + "\n"}
}

// SplitEnv cuts the text of a .env file into lines, whose texts add up to it.
func SplitEnv(path, text string) ([]EnvLine, error) {
	entries, err := parseEnv(path, text)
	var lines []EnvLine
	at := 0
	for _, entry := range entries {
		lines = append(lines, EnvLine{Text: text[at:entry.start]}, EnvLine{entry.name, entry.value, text[entry.start:entry.end]})
		at = entry.end
	}
	return append(lines, EnvLine{Text: text[at:]}), err
}
