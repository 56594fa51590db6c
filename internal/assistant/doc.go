// Package assistant connects the features, and drives runs.
//
// Every run takes one path: its lease is taken, a fresh agent is built from
// the settings, and that agent resumes from the session's log. So a new
// message, a crash and a pause are all the same to the code that follows.
//
// Start at [Open] and [Assistant.Ask]. Code belongs here only if it needs several
// features at once, since no feature may import another.
//
// The home:
//
//	assistant.go, database.go, restoring.go   opening it
//	reload.go, skills.go, persona.go          its files, and their last good versions
//	instructions.go                           the context level, standing instructions and projects
//
// Starting a run, and going on with it:
//
//	start.go, attach.go, slash.go   a message from the user
//	answer.go                       resuming, and settling an item of the inbox
//	later.go, daemon.go             the same, when the daemon is to drive it
//	actions.go, occasion.go         an action; the second is what the scheduler calls
//	watch.go                        an action's watched call
//	guest.go, guest_call.go         an MCP client's message or call
//	background.go                   a background task
//
// Driving it:
//
//	plan.go                         what the settings decide
//	run.go                          from the lease to its release
//	tools.go, results.go            the tools, and what wraps each call
//	declare.go, rehearse.go         the first request
//	remember.go, compaction.go      what else the model is sent
//	child.go, delegate.go           runs inside runs
//	dispatch.go, dispatch_kit.go    specialists
//	workflow.go, host.go, task.go   a script, its steps, and the runs of its tasks
//	scripttools.go, introspect.go   the model's tools for scripts, and for its own session
//	board.go, trace.go              what is told of it meanwhile
//
// Between runs and afterwards:
//
//	report.go, follow.go, timeline.go, stats.go   views of the log
//	conversation.go, learning.go                  a session's upkeep, and what memory learns from it
//	past.go                                       undoing and pruning
package assistant
