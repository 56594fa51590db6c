package openai

import "github.com/steward/steward"

// A messageList is the conversation in a request of either API. Own says that
// this model made the reply, and so may get back what is opaque in it.
type messageList interface {
	addUser(msg steward.Message)
	addReply(msg steward.Message, own bool)
	addResults(msg steward.Message, own bool)
}

func (m *Model) addMessages(list messageList, messages []steward.Message) {
	label, own := m.label(), false
	for _, msg := range messages {
		switch msg.Role {
		case steward.RoleAssistant:
			own = msg.Model == label
			list.addReply(msg, own)
		case steward.RoleTool:
			list.addResults(msg, own)
		default:
			list.addUser(msg)
		}
	}
}
