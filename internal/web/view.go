package web

import (
	"bytes"
	"cmp"
	"context"
	"html/template"
	"io/fs"
	"text/template/parse"

	"github.com/steward/steward/internal/terminal"
)

// A frame is the dot of the layout.
type frame struct {
	page
	Bot           string
	Sections      []section
	Waiting       int // items in the inbox
	Notice        string
	Style, Script bool // the view has one of its own
}

func (s *Server) renderPage(ctx context.Context, p page, notice string) ([]byte, error) {
	p.Section = cmp.Or(p.Section, p.View)
	inbox, err := s.assistant.Sessions.Inbox(ctx)
	if err != nil {
		return nil, err
	}
	return s.renderPart(p.View, "layout", frame{
		page: p, Bot: s.assistant.Home.Bot, Sections: sections, Waiting: len(inbox), Notice: notice,
		Style: isStatic(p.View + ".css"), Script: isStatic(p.View + ".js"),
	})
}

func isStatic(name string) bool {
	_, err := fs.Stat(files, "static/"+name)
	return err == nil
}

// renderPart executes one template that a view or parts.html defines.
func (s *Server) renderPart(view, name string, data any) ([]byte, error) {
	t, err := s.view(view)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.ExecuteTemplate(&out, name, data)
	return out.Bytes(), err
}

// view parses on first use, so that no other command pays for it.
func (s *Server) view(name string) (*template.Template, error) {
	if t, ok := s.views.Load(name); ok {
		return t.(*template.Template), nil //nolint:forcetypeassert // stored below
	}
	t, err := template.New("").Option("missingkey=zero").Funcs(s.viewFuncs()).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+name+".html")
	if err != nil {
		return nil, err
	}
	for _, each := range t.Templates() {
		if each.Tree != nil {
			cleanOutput(each.Tree.Root)
		}
	}
	s.views.Store(name, t)
	return t, nil
}

func (s *Server) viewFuncs() template.FuncMap {
	return template.FuncMap{
		"clean": func(v any) any {
			if text, ok := v.(string); ok {
				return s.clean(text)
			}
			return v
		},
		"markdown": s.markdown,
		"code":     s.code,
		"question": s.questionBody,
		"clip":     func(n int, text string) string { return clip(n, s.clean(text)) }, // half a secret could not be masked
		"ago":      ago,
		"when":     moment,
		"span":     span,
		"money":    money,
		"number":   number,
		"plural":   plural,
		"sentence": sentence,
		"segment":  segment,
	}
}

// clean masks secrets, and marks the characters that could hide or reorder text.
func (s *Server) clean(text string) string { return terminal.Safe(s.assistant.Home.Secrets.Mask(text)) }

// cleanOutput ends every pipeline that prints with "clean", so that no template can forget to.
func cleanOutput(list *parse.ListNode) {
	if list == nil {
		return
	}
	branch := func(b parse.BranchNode) { cleanOutput(b.List); cleanOutput(b.ElseList) }
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("clean")}})
			}
		case *parse.IfNode:
			branch(node.BranchNode)
		case *parse.RangeNode:
			branch(node.BranchNode)
		case *parse.WithNode:
			branch(node.BranchNode)
		}
	}
}
