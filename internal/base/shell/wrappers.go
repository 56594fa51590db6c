package shell

import (
	"slices"
	"strings"
)

// A wrapper is a program whose arguments end in another command.
type wrapper struct {
	short    string   // the letters of its options that take a value
	long     []string // its long options that do
	operands int      // how many of its own precede the command
}

var wrappers = map[string]wrapper{
	"builtin":    {},
	"busybox":    {},
	"caffeinate": {short: "tw"},
	"chroot":     {operands: 1},
	"command":    {},
	"env":        {short: "uCP", long: []string{"--unset", "--chdir"}},
	"exec":       {short: "a"},
	"flock":      {short: "wE", long: []string{"--timeout", "--wait"}, operands: 1},
	"ionice":     {short: "cn", long: []string{"--class", "--classdata"}},
	"nice":       {short: "n", long: []string{"--adjustment"}},
	"nohup":      {},
	"setsid":     {},
	"stdbuf":     {short: "ioe", long: []string{"--input", "--output", "--error"}},
	"taskset":    {operands: 1},
	"time":       {short: "fo", long: []string{"--format", "--output"}},
	"timeout":    {short: "ks", long: []string{"--kill-after", "--signal"}, operands: 1},
	"xargs":      {short: "adEILnPs", long: []string{"--arg-file", "--delimiter", "--max-args", "--max-chars", "--max-procs"}},
}

// split divides args into the wrapper's options and the command that follows.
func (w wrapper) split(args []string) (options, command []string) {
	n := 0
	for n < len(args) && strings.HasPrefix(args[n], "-") {
		option := args[n]
		n++
		if option == "--" {
			break
		}
		if w.takesValue(option) {
			n++
		}
	}
	return args[:min(n, len(args))], args[min(n+w.operands, len(args)):]
}

// takesValue reports whether the argument after option belongs to it.
func (w wrapper) takesValue(option string) bool {
	if strings.HasPrefix(option, "--") {
		return slices.Contains(w.long, option)
	}
	// In -n5 the value is attached; in -0n it comes next.
	return strings.IndexAny(option, w.short) == len(option)-1
}

// innerCalls returns the commands that program would start.
func innerCalls(program string, args []string) [][]string {
	if program == "find" {
		return findActions(args)
	}
	w, ok := wrappers[program]
	if !ok {
		return nil
	}
	options, command := w.split(args)
	if program == "command" && hasShortOption(options, "vV") {
		return nil // it only looks the name up
	}
	for program == "env" && len(command) > 0 && strings.Contains(command[0], "=") {
		command = command[1:]
	}
	return [][]string{command}
}

func findActions(args []string) (calls [][]string) {
	for i, arg := range args {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg) {
			continue
		}
		call := args[i+1:]
		if end := slices.IndexFunc(call, func(a string) bool { return a == ";" || a == "+" }); end >= 0 {
			calls = append(calls, call[:end])
		}
	}
	return calls
}

// innerScript returns the shell code that program would run, if any.
func innerScript(program string, args []string, input string) string {
	switch program {
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		options, operands := wrapper{short: "oO", long: []string{"--rcfile", "--init-file"}}.split(args)
		if len(operands) == 0 || hasShortOption(options, "s") {
			return input
		}
		if hasShortOption(options, "c") {
			return operands[0]
		}
	case "eval":
		return strings.Join(args, " ")
	case "watch":
		_, command := wrapper{short: "n", long: []string{"--interval"}}.split(args)
		return strings.Join(command, " ")
	case "env":
		if len(args) > 0 && args[0] == "-S" {
			return strings.Join(args[1:], " ")
		}
	}
	return ""
}

// hasShortOption reports whether args has any of letters as an option, alone
// or in a group such as -rf.
func hasShortOption(args []string, letters string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
	})
}
