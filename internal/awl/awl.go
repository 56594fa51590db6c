// Package awl parses, checks and runs workflows written in AWL, a line-based
// language that strings an agent's tasks together with branches and loops:
//
//	@start
//	@loop tickets as ticket collect=triaged
//	  @task triage
//	    Goal: Decide how urgent ${ticket.title} is.
//	    Expose: urgency
//	  @end
//	@end
//	@return triaged
//	@end
//
// There are three steps, so that nothing runs if anything is wrong. [Parse]
// makes a [Script] or reports every syntax error. [Check] finds the remaining
// mistakes, the inputs that the script needs and the commands that it grants.
// [Run] executes it.
//
// The package knows nothing of models, clocks or storage: whatever reaches
// outside a script is done by a [Host]. A run depends only on its variables and
// on the host's answers, even in a parallel loop. So there is no state to save:
// to resume a script, run it again with a host that remembers its answers.
//
// Variables hold JSON as a [Value]. Their content is data: it is never scanned
// for placeholders, evaluated, or taken for a command.
package awl

// The limits, which keep a careless or generated script from exhausting the machine.
const (
	MaxSize       = 1 << 20  // bytes in a script
	MaxBlockDepth = 100      // blocks inside one another
	MaxExprDepth  = 100      // parentheses and nots inside one another
	MaxValueDepth = 200      // lists and objects inside one another
	MaxText       = 16 << 20 // bytes in a text with its placeholders filled in
	MaxParallel   = 64       // iterations at work at once, in all the loops of a run together
	MaxProblems   = 100      // problems of one severity that are reported
)

// What holds unless the script says otherwise.
const (
	defaultMaxSteps      = 50
	defaultMaxIterations = 100
	defaultMaxActions    = 5
)
