package policy

import (
	"path"
	"slices"
	"strings"
)

// A wordList is words separated by spaces.
type wordList string

func (l wordList) has(word string) bool { return slices.Contains(strings.Fields(string(l)), word) }

const (
	// These change the shell, and with it the meaning of the commands after them.
	builtins wordList = ". alias bind builtin cd command declare enable eval exec export getopts hash let local mapfile " +
		"popd printf pushd read readarray readonly set shopt source test trap typeset ulimit umask unset wait ["
	// These run whatever their arguments say, so their name alone grants nothing.
	wrappers wordList = "awk bash bunx busybox chroot dash env fish flock gawk ionice ksh mawk nice nohup npx parallel " +
		"script sed setsid sh ssh stdbuf strace tar time timeout uvx watch xargs zsh"
	// These may be granted in order to run files, but not code on the command line.
	interpreters wordList = "bun deno lua node osascript perl php pwsh python pypy Rscript ruby"
	// With these, the word after the program says what is done.
	subcommanded wordList = "brew cargo docker gh git go helm kubectl npm oc podman systemctl terraform"
	// And with these words, that is only looking.
	looking wordList = "blame describe diff get images info list log logs ls ls-files ps rev-parse search shortlog show status top version view"
	// Some put what is looked at first.
	nouns wordList = "compose container image issue network pr release repo stash volume workflow"
	// These show no more of a folder than names and sizes.
	nameOnly wordList = "basename df dirname du echo find ls realpath stat tree"
	// These only read or print, whatever their operands.
	harmless wordList = "basename cat cut df diff dirname du echo find free grep head id ls ps pwd realpath sort stat tail " +
		"tr uname uniq uptime wc which whoami"
)

func (c command) program() string { return strings.TrimRight(path.Base(c.words[0]), "0123456789.") }

// admittedBy says whether a granted prefix covers the command. Words match
// whole, and what follows them must not turn a program into something else.
func (c command) admittedBy(prefix []string) bool {
	if len(c.words) < len(prefix) || !slices.Equal(c.words[:len(prefix)], prefix) || len(prefix[0]) < 2 || builtins.has(prefix[0]) {
		return false
	}
	program, rest := c.program(), c.words[len(prefix):]
	// Until its operand has been named, a wrapper can still be given any.
	open := !slices.ContainsFunc(prefix[1:], func(word string) bool { return !isFlag(word) && !isNumber(word) })
	switch {
	case len(rest) == 0:
		return true
	case wrappers.has(program):
		return !open && program != "sed" && program != "tar" && !slices.ContainsFunc(prefix[1:], wrappers.has)
	case interpreters.has(program) && open:
		return len(prefix) == 1 && !isFlag(rest[0]) && rest[0] != "eval" && !c.globbed
	case program == "git" && open:
		return !c.globbed && gitCommands.has(rest[0]) && safeFlags["git"].admit(rest[1:])
	case program == "uniq" && slices.ContainsFunc(c.words[1:len(c.words)-1], func(word string) bool { return !isFlag(word) }):
		return false // its second operand is written to
	}
	if flags, checked := safeFlags[program]; checked {
		return !c.globbed && flags.admit(rest) // a file can be named -delete
	}
	return true
}

// usualPrefix is what "always" grants for a command, or nil if no prefix of it
// would be what the user meant: "rm old.txt" must not grant "rm old.txt ~".
func (c command) usualPrefix() []string {
	switch program := c.words[0]; {
	case harmless.has(program):
		return c.words[:1]
	case subcommanded.has(program) && len(c.words) > 1 && looking.has(c.words[1]):
		return c.words[:2]
	case subcommanded.has(program) && len(c.words) > 2 && nouns.has(c.words[1]) && looking.has(c.words[2]):
		return c.words[:3] // as in "gh pr list"
	}
	return nil
}

func isFlag(word string) bool   { return len(word) > 1 && word[0] == '-' }
func isNumber(word string) bool { return word != "" && word[0] >= '0' && word[0] <= '9' }

// flags are those of a program that neither write nor run anything. Listing
// the safe ones also stops abbreviations such as --out, and flags yet to come.
type flags struct {
	letters string   // may be run together, as in -rn
	valued  string   // letters that take the rest of the word as their value
	words   wordList // whole, or before "="
}

func (f flags) admit(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if !isFlag(arg) || f.words.has(name) {
			return false
		}
		rest := strings.TrimLeft(arg[1:], f.letters+"0123456789")
		return rest != "" && !strings.Contains(f.valued, rest[:1])
	})
}

const gitCommands wordList = "add blame branch commit describe diff fetch grep log ls-files pull rev-parse shortlog show status tag"

var safeFlags = map[string]flags{
	"find": {words: "-H -L -P -a -amin -and -atime -cmin -ctime -depth -empty -executable -group -iname -ipath -iregex -ls " +
		"-maxdepth -mindepth -mmin -mtime -name -newer -newermt -not -o -or -path -perm -print -print0 -printf -prune " +
		"-readable -regex -size -type -user -writable -xdev"},
	"sort": {letters: "bcdfghiMnrRsuVz", valued: "kt", words: "--field-separator --human-numeric-sort --ignore-case --key " +
		"--numeric-sort --reverse --stable --unique --version-sort"},
	"uniq": {letters: "cdDiuz", valued: "fsw", words: "--count --ignore-case --repeated --unique"},
	"rg": {letters: "cFhHiIlnNosSvw", valued: "ABCegmtT", words: "-- --context --count --files --files-with-matches " +
		"--fixed-strings --glob --hidden --ignore-case --json --line-number --no-heading --type"},
	"tree": {letters: "adfFhis", valued: "ILP", words: "--dirsfirst --gitignore"},
	"file": {letters: "bhikL", words: "--brief --mime --mime-type"},
	"git": {letters: "abiAlpqrsvwz", valued: "mnGSU", words: "-- --abbrev-commit --after --all --author --before --branch --cached " +
		"--color --date --decorate --ff-only --follow --format --graph --grep --list --max-count --message --name-only " +
		"--name-status --no-color --no-merges --numstat --oneline --patch --porcelain --pretty --reverse --short --shortstat " +
		"--show-current --since --staged --stat --tags --until --verbose --word-diff"},
}
