// Package chart draws a workflow as a flowchart.
//
// [Page] makes a document to open, [SVG] a picture to embed next to [CSS], and
// [Mermaid] text for tools that lay it out themselves. In all three, an edge
// carries the variables that its step produces and a later step reads.
//
// The language has no goto, so there is no graph layout here: every statement
// is a rectangle made of the rectangles of its bodies.
package chart

import _ "embed" // for the style sheet

// A State is how far a run has come with a statement. Zero means not reached.
type State int

// The states, each with its own outline and mark.
const (
	Running State = iota + 1
	Waiting
	Done
	Failed
)

// CSS styles the output of [SVG], in light and dark. It touches nothing
// outside elements of the class "awl".
//
//go:embed chart.css
var CSS string
