// Package steward lets a language model call Go functions.
//
// Make tools with [Func], give them and a [Model] to an [Agent], and call
// [Agent.Ask] or range over [Agent.Stream]. A run ends when the model replies
// without calling a tool. [Agent.Conversation] keeps several turns together,
// and [AskFor] decodes the answer into a struct.
//
// Models come from the packages provider/anthropic and provider/openai, and
// ready-made tools from toolbox and mcp. Package stewardtest has a scripted
// model for tests.
//
// A run's only state is its list of messages. Give the agent a [History] that
// stores them, and [Conversation.Resume] goes on after a pause or a crash, in
// any process.
//
// The loop sets no policy. To count costs or trim history, wrap the Model; to
// ask permission, wrap [Tool.Run].
package steward
