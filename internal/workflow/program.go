// Package workflow is what running a script takes besides its language: finding
// it, its variables, what a task is told and how it reports, and the [Journal]
// that lets it go on after a crash.
package workflow

import (
	"crypto/sha256"
	_ "embed" // the primer
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// Primer teaches a model enough of the language to write a script.
//
//go:embed primer.txt
var Primer string

// A Program is a script that has been parsed and checked.
type Program struct {
	Source string
	*awl.Script
	awl.Findings
}

// Locate returns the path of a script, with links resolved. A relative name is
// tried in the workspace, and then in the home.
func Locate(h *home.Home, workspace, name string) (string, error) {
	path, err := userfile.ExpandHome(name)
	if err != nil {
		return "", err
	}
	places, where := []string{path}, ""
	if !filepath.IsAbs(path) {
		places, where = []string{filepath.Join(workspace, path), h.Path(path)}, fmt.Sprintf(" in %s or %s", workspace, h.Dir)
	}
	for _, place := range places {
		switch info, err := os.Stat(place); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", err
		case !info.Mode().IsRegular():
			return "", fmt.Errorf("%s is not a regular file; name a script", place)
		default:
			return userfile.Resolve(place)
		}
	}
	if !userfile.HasExt(name, ".awl") {
		if _, err := Locate(h, workspace, name+".awl"); err == nil {
			where += "; did you mean " + name + ".awl?"
		}
	}
	return "", fmt.Errorf("there is no script %s%s", name, where)
}

// Load reads and compiles the script at path.
func Load(path string) (*Program, error) {
	source, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Compile(path, source)
}

// Compile parses and checks a script. If anything in it is wrong, the error is
// [awl.Problems], and has the warnings too.
func Compile(file, source string) (*Program, error) {
	script, err := awl.Parse(file, source)
	if err != nil {
		return nil, err
	}
	findings := awl.Check(script, builtInNames())
	if findings.Err() != nil {
		return nil, findings.Problems
	}
	return &Program{source, script, findings}, nil
}

// Hash identifies the script's text.
func (p *Program) Hash() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(p.Source))) }

// Warnings returns the problems of that severity.
func (p *Program) Warnings() awl.Problems {
	return slices.DeleteFunc(slices.Clone(p.Problems), func(problem awl.Problem) bool { return problem.Severity != awl.Warning })
}

// NeedsModel says whether the script has a task or a goal.
func (p *Program) NeedsModel() bool {
	for stmt := range awl.Walk(p.Body) {
		switch stmt.(type) {
		case *awl.Task, *awl.Goal:
			return true
		}
	}
	return false
}

// A Summary describes a script to whoever is about to run it.
type Summary struct {
	File     string       `json:"file"`
	OK       bool         `json:"ok"`
	Problems awl.Problems `json:"problems"`
	Inputs   []string     `json:"inputs"`
	Tasks    []string     `json:"tasks"`
	Commands []string     `json:"commands"` // that its backticks grant
	Goal     string       `json:"goal,omitempty"`
}

// Summarize describes what [Load] or [Compile] has returned. It passes on an
// error that is no fault of the script.
func Summarize(file string, p *Program, err error) (Summary, error) {
	s := Summary{File: file, OK: err == nil, Problems: awl.Problems{}, Inputs: []string{}, Tasks: []string{}, Commands: []string{}}
	if fault, ok := errors.AsType[*userfile.Error](err); ok {
		err = awl.Problems{{File: fault.Path, Line: fault.Line, Severity: awl.Error, Message: fault.Err.Error()}}
	}
	if err != nil {
		if errors.As(err, &s.Problems) {
			err = nil
		}
		return s, err
	}
	s.Problems, s.Commands = append(s.Problems, p.Problems...), append(s.Commands, p.Commands...)
	for _, input := range p.Inputs {
		s.Inputs = append(s.Inputs, input.Name)
	}
	for stmt := range awl.Walk(p.Body) {
		if task, ok := stmt.(*awl.Task); ok {
			s.Tasks = append(s.Tasks, task.Name)
		}
	}
	if goal := p.Goal(); goal != nil {
		s.Goal = goal.Name
	}
	return s, nil
}
