// Package mcp gives an agent the tools, prompts and resources of a Model
// Context Protocol server.
//
// Describe a [Server] by its command or its URL, [Connect] to it, and hand
// [Client.Tools] to a [steward.Agent]. Close the [Client] when the agent is
// done with them.
//
// The client speaks revision 2026-07-28 and the older ones back to 2024-11-05,
// and finds out by itself which one a server needs. A server that has died is
// started again by the next request. A request that may have reached the
// server is never sent twice.
//
// To let a server ask the user something in the middle of a call, set
// [Server.Elicit]: show the [Question], and give what was typed to
// [Question.Accept].
//
// The client offers servers nothing else: no roots and no sampling. It does not
// log in either. Put a token in [Server.Header], or supply a
// [Server.HTTPClient] that adds one.
package mcp
