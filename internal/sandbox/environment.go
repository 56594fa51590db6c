package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// environment returns the variables to override in env. A file that the sandbox
// hides still seems to exist, and programs that would do without it fail when
// they cannot open it, so these steer them elsewhere.
func (p plan) environment(env []string) []string {
	vars := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	hidden := func(path string) bool {
		target, _ := resolve(path)
		system := within(target, systemFolders...) && !covered(target, p.Deny)
		return filepath.IsAbs(path) && !system && !p.readable(target)
	}

	set := []string{"TMPDIR=" + p.temp, "XDG_CACHE_HOME=" + filepath.Join(p.temp, ".cache")}
	if path, ok := vars["PATH"]; ok {
		// A version manager's python3 in the home folder would mask the system's.
		set = append(set, "PATH="+strings.Join(slices.DeleteFunc(filepath.SplitList(path), hidden), ":"))
	}
	if hidden(cmp.Or(vars["XDG_CONFIG_HOME"], filepath.Join(vars["HOME"], ".config"))) {
		set = append(set, "XDG_CONFIG_HOME="+filepath.Join(p.temp, ".config"))
	}
	if hidden(filepath.Join(vars["HOME"], ".gitconfig")) {
		set = append(set, "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	return set
}
