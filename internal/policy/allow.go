package policy

import "strings"

const allowCommand = "run_shell "

// Commands returns the entries of [Gate.Allow] that grant commands by their prefixes.
func Commands(prefixes []string) (allow []string) {
	for _, prefix := range prefixes {
		allow = append(allow, allowCommand+prefix)
	}
	return allow
}

// Allowances translates a skill's allowed-tools into [Gate.Allow], whose entries
// are globs for tools, or "run_shell" and a command's prefix. Neither grants a
// path or a private address.
func Allowances(allowedTools []string) (allow []string) {
	for _, entry := range allowedTools {
		name, detail, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
		switch prefix := strings.TrimRight(detail, ":* "); {
		case name == "Bash" && prefix != "":
			allow = append(allow, allowCommand+prefix)
		case name == "Bash":
			allow = append(allow, "run_shell")
		case detail != "": // a restriction that cannot be kept must not become a wider grant
		case name == "WebFetch":
			allow = append(allow, "fetch_url")
		case strings.Contains(name, "_"):
			allow = append(allow, strings.TrimPrefix(name, "mcp__"))
		}
	}
	return allow
}
