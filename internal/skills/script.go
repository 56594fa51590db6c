package skills

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/shell"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/sandbox"
)

const (
	scriptTimeout   = 30 * time.Second
	maxScriptOutput = 20_000
)

// interpreters run the scripts that cannot start by themselves, as is usual
// for those that came in an archive.
var interpreters = map[string]string{".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}

type scriptArgs struct {
	Skill  string   `json:"skill_name"`
	Script string   `json:"script_name" jsonschema:"a path in the skill's folder"`
	Args   []string `json:"args,omitempty" jsonschema:"passed as they are, with no shell"`
}

// A runner runs skills' scripts with one set of rights.
type runner struct {
	*Shelf
	bounds    access.Bounds
	sandboxed bool
	online    bool
}

func (sh *Shelf) scriptTools(bounds access.Bounds) []access.Tool {
	offline := runner{Shelf: sh, bounds: bounds, sandboxed: sandbox.Available() == nil}
	online := offline
	online.online = true
	return []access.Tool{
		offline.tool("execute_skill_script", "Run a skill's script in the workspace, for 30 s at most. It has no network, and writes only $TMPDIR."),
		online.tool("execute_skill_script_online", "Run a skill's script that needs the network. The user must approve."),
	}
}

// effect is what a script really can do: with no sandbox, that is anything.
func (r runner) effect() steward.Effect {
	if r.sandboxed && !r.online {
		return steward.EffectRead
	}
	return steward.EffectOther
}

func (r runner) tool(name, description string) access.Tool {
	tool := steward.Func(name, description, r.run)
	tool.Effect = r.effect()
	tool.Timeout = -1 // the script has its own, which keeps the output so far
	return access.Tool{Tool: tool, Need: access.NeedOf(r.need), Outside: r.online || !r.sandboxed}
}

func (r runner) need(in scriptArgs) (access.Need, error) {
	_, argv, err := r.command(in)
	if err != nil {
		return access.Need{}, err
	}
	how := "outside the sandbox"
	if r.sandboxed {
		how = "with the network, free to read " + r.bounds.Workspace
	}
	return access.Need{Effect: r.effect(), Scope: in.Skill, Show: func() string {
		return fmt.Sprintf("Run a script of the skill %s, %s:\n%q", in.Skill, how, argv)
	}}, nil
}

func (r runner) run(ctx context.Context, in scriptArgs) (_ steward.Result, err error) {
	dir, argv, err := r.command(in)
	if err != nil {
		return steward.Result{}, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = r.bounds.Workspace
	if cmd.Env, err = r.environ(ctx, in.Skill); err != nil {
		return steward.Result{}, err
	}
	if r.sandboxed {
		cleanup, unconfined := sandbox.Confine(cmd, sandbox.Policy{
			Read: []string{r.bounds.Workspace, dir}, Expose: []string{dir}, Network: r.online,
			// For /proc, the sandbox has finer rules of its own.
			Deny: slices.DeleteFunc(slices.Clone(r.bounds.Never), func(path string) bool { return path == "/proc" }),
		})
		if unconfined != nil {
			return steward.Result{}, fmt.Errorf("not run: %w", unconfined)
		}
		defer func() { err = errors.Join(err, cleanup()) }()
	}
	return shell.Run(ctx, cmd, scriptTimeout, maxScriptOutput)
}

// command returns the skill's folder, and the words that start its script.
func (r runner) command(in scriptArgs) (dir string, argv []string, err error) {
	s, err := r.Find(in.Skill)
	if err != nil {
		return "", nil, err
	}
	if dir, err = r.folder(s); err != nil {
		return "", nil, err
	}
	path, err := locate(dir, in.Script)
	if err != nil {
		return "", nil, err
	}
	if argv, err = launcher(path); err != nil {
		return "", nil, err
	}
	return dir, append(argv, in.Args...), nil
}

// locate finds a script in dir or its scripts folder, and resolves its links.
func locate(dir, name string) (string, error) {
	candidates := []string{filepath.Join(dir, name), filepath.Join(dir, "scripts", name)}
	if filepath.IsAbs(name) {
		candidates = []string{name}
	}
	for _, candidate := range candidates {
		path, err := userfile.Resolve(candidate)
		if err != nil || !userfile.Within(path, dir) {
			return "", fmt.Errorf("%s is not inside the skill's folder", name)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path, nil
		}
	}
	return "", fmt.Errorf("the skill has no script %q; use_skill lists its files", name)
}

// launcher returns the words that start the file at path.
func launcher(path string) ([]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(f, int64(len("#!"))))
	if err != nil {
		return nil, err
	}
	interpreter := interpreters[filepath.Ext(path)]
	switch {
	case info.Mode()&0o111 != 0 && (string(start) == "#!" || interpreter == ""):
		return []string{path}, nil
	case interpreter != "":
		// env searches the sandbox's PATH, which has only what can be reached from there.
		return []string{"/usr/bin/env", interpreter, path}, nil
	}
	return nil, fmt.Errorf("%s is neither executable, nor a .py, .sh or .js file", path)
}
