package shell

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Blocked returns an error if command cannot be parsed, or if any part of it is
// plainly destructive or matches an entry of extra.
//
// An entry is a program followed by any arguments that must be there, in that
// order: "git push" blocks "git -C src push -f" and not "git pull". An entry
// that is not a simple command, such as "| sh", is looked for as text.
//
// This guards against accidents. It reads the command and does not run it, so
// it cannot see what a variable, a script or an interpreter will do.
func Blocked(command string, extra []string) error {
	if strings.TrimSpace(command) == "" {
		return errors.New("command is empty; give the shell code to run")
	}
	var list blocklist
	for _, entry := range extra {
		if argv := simpleCommand(entry); argv != nil {
			list = append(list, listed{entry, argv})
		} else if text := squeeze(entry); text != "" && strings.Contains(squeeze(command), text) {
			return refuse(entry, onTheList)
		}
	}
	return list.checkScript(command)
}

const onTheList = "is on the list of blocked commands"

func refuse(what, why string) error {
	return fmt.Errorf("the command was not run: %q %s; if it is really needed, ask the user to run it", what, why)
}

// A blocklist holds the caller's entries. The built-in ones are in [harm].
type blocklist []listed

type listed struct {
	entry string
	argv  []string
}

func (l listed) matches(program string, args []string) bool {
	if path.Base(l.argv[0]) != program {
		return false
	}
	for _, want := range l.argv[1:] {
		i := slices.Index(args, want)
		if i < 0 {
			return false
		}
		args = args[i+1:]
	}
	return true
}

func (b blocklist) checkScript(script string) error {
	file, err := parse(script)
	if err != nil {
		return fmt.Errorf("the command was not run: it is not valid shell syntax: %w", err)
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if err := b.checkStatement(node); err != nil {
				return err
			}
		case *syntax.FuncDecl:
			if isForkBomb(node) {
				return refuse(node.Name.Value, "is a fork bomb")
			}
		}
	}
	return nil
}

func (b blocklist) checkStatement(stmt *syntax.Stmt) error {
	var input string
	for _, r := range stmt.Redirs {
		switch target := wordText(r.Word); {
		case r.Hdoc != nil:
			input = hereDocument(r)
		case r.Op == syntax.WordHdoc:
			input = target
		case strings.Contains(r.Op.String(), ">") && isDisk(target):
			return refuse(r.Op.String()+target, overwritesDisk)
		}
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	return b.checkCall(wordTexts(call.Args), input)
}

// checkCall checks a program and whatever that program would start in turn.
// input is its here-document, if it has one.
func (b blocklist) checkCall(argv []string, input string) error {
	if len(argv) == 0 {
		return nil
	}
	program, args := path.Base(argv[0]), argv[1:]
	if why := harm(program, args); why != "" {
		return refuse(strings.Join(argv, " "), why)
	}
	for _, l := range b {
		if l.matches(program, args) {
			return refuse(l.entry, onTheList)
		}
	}
	if script := innerScript(program, args, input); script != "" {
		return b.checkScript(script)
	}
	for _, inner := range innerCalls(program, args) {
		if err := b.checkCall(inner, input); err != nil {
			return err
		}
	}
	return nil
}

// simpleCommand returns the words of text, or nil if there is more to it.
func simpleCommand(text string) []string {
	file, err := parse(text)
	if err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Redirs) > 0 {
		return nil
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	return wordTexts(call.Args)
}

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }
