package shell

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	overwritesDisk = "overwrites a disk"
	stopsMachine   = "stops or restarts the machine"
)

// harm is the built-in blocklist. It says what running program would do that
// nobody wants done by accident, or returns "".
func harm(program string, args []string) string {
	family, _, _ := strings.Cut(strings.ReplaceAll(program, "_", "."), ".") // mkfs.ext4, newfs_apfs
	if family == "newfs" || strings.HasPrefix(family, "mkfs") {
		return overwritesDisk
	}
	switch program {
	case "sudo", "sudoedit", "doas", "su", "pkexec", "run0":
		return "acts as another user"
	case "shutdown", "reboot", "halt", "poweroff":
		return stopsMachine
	case "mke2fs", "mkswap", "wipefs", "blkdiscard":
		return overwritesDisk
	}
	if r, ok := rules[program]; ok && r.applies(args) {
		return r.why
	}
	return ""
}

// rules covers the programs that are harmless with most arguments.
var rules = map[string]struct {
	applies func(args []string) bool
	why     string
}{
	"rm":        {recursesOnVital, "deletes the system or the home folder"},
	"find":      {deletesVital, "deletes the system or the home folder"},
	"chmod":     {recursesOnVital, "changes every file of the system or the home folder"},
	"chown":     {recursesOnVital, "changes every file of the system or the home folder"},
	"chgrp":     {recursesOnVital, "changes every file of the system or the home folder"},
	"dd":        {outputIsDisk, overwritesDisk},
	"cp":        {lastIsDisk, overwritesDisk},
	"tee":       {anyIsDisk, overwritesDisk},
	"shred":     {anyIsDisk, overwritesDisk},
	"diskutil":  {hasAny("eraseDisk", "eraseVolume", "zeroDisk", "partitionDisk"), overwritesDisk},
	"systemctl": {hasAny("reboot", "poweroff", "halt", "kexec"), stopsMachine},
	"init":      {hasAny("0", "6"), stopsMachine},
	"telinit":   {hasAny("0", "6"), stopsMachine},
	"kill":      {signalsEveryone, "ends all of the user's programs"},
}

func hasAny(words ...string) func([]string) bool {
	return func(args []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
	}
}

func recursesOnVital(args []string) bool {
	long := func(arg string) bool { return abbreviates(arg, "--recursive") }
	return (hasShortOption(args, "rR") || slices.ContainsFunc(args, long)) && slices.ContainsFunc(args, isVital)
}

// abbreviates reports whether a GNU program could take arg for a long option.
func abbreviates(arg, option string) bool {
	return len(arg) > len("--") && strings.HasPrefix(option, arg)
}

// deletesVital lets a find with any test pass: it is then a choice, not a slip.
func deletesVital(args []string) bool {
	return len(args) > 1 && isVital(args[0]) && args[1] == "-delete"
}

func outputIsDisk(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		file, ok := strings.CutPrefix(arg, "of=")
		return ok && isDisk(file)
	})
}

func anyIsDisk(args []string) bool  { return slices.ContainsFunc(args, isDisk) }
func lastIsDisk(args []string) bool { return len(args) > 0 && isDisk(args[len(args)-1]) }

// signalsEveryone skips the first argument, where -1 names a signal.
func signalsEveryone(args []string) bool { return len(args) > 1 && slices.Contains(args[1:], "-1") }

var systemFolders = []string{
	"/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/root", "/sbin", "/usr", "/var",
	"/Applications", "/Library", "/System", "/Users",
}

// isVital reports whether arg is the home folder, a folder above it, a system
// folder, or everything in one of those.
func isVital(arg string) bool {
	home := path.Clean(cmp.Or(os.Getenv("HOME"), "/home/user"))
	folder := path.Clean(strings.ReplaceAll(arg, homeMark, home))
	for slices.Contains([]string{"*", "**", ".*"}, path.Base(folder)) {
		folder = path.Dir(folder)
	}
	return slices.Contains(systemFolders, folder) || strings.HasPrefix(home+"/", folder+"/")
}

var diskNames = []string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "loop", "disk", "rdisk", "mapper/"}

func isDisk(file string) bool {
	name, ok := strings.CutPrefix(path.Clean(file), "/dev/")
	return ok && slices.ContainsFunc(diskNames, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isForkBomb reports whether fn calls itself more than once, and not only one
// call after another.
func isForkBomb(fn *syntax.FuncDecl) bool {
	if fn.Name == nil || countCalls(fn.Body, fn.Name.Value) < 2 {
		return false
	}
	for node := range syntax.Preorder(fn.Body) {
		concurrent := false
		switch node := node.(type) {
		case *syntax.Stmt:
			concurrent = node.Background
		case *syntax.BinaryCmd:
			concurrent = node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		}
		if concurrent && countCalls(node, fn.Name.Value) > 0 {
			return true
		}
	}
	return false
}

func countCalls(root syntax.Node, name string) (n int) {
	for node := range syntax.Preorder(root) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && wordText(call.Args[0]) == name {
			n++
		}
	}
	return n
}
