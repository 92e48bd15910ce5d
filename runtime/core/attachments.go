package core

// This file passes the files that a person attaches to a goal, a message or an answer on to the agents.

// WithAttachments returns a person's command with these attachments in place of any that it has. The caller must have
// put their content in the artifact store.
func WithAttachments(command Command, attachments []Attachment) (Command, error) {
	switch c := command.(type) {
	case Steer:
		c.Attachments = attachments
		return c, nil
	case Answer:
		c.Attachments = attachments
		return c, nil
	case AskAgent:
		c.Attachments = attachments
		return c, nil
	case RetryTask:
		c.Attachments = attachments
		return c, nil
	case PlanChat:
		c.Attachments = attachments
		return c, nil
	}
	if len(attachments) > 0 {
		return nil, Invalidf("the command %s takes no attachments", commands.name(command))
	}
	return command, nil
}

// FilesAttached records files that a person has sent with a text that amends the goal or a task. Each agent gets them
// with its next assignment.
type FilesAttached struct {
	Attachments []Attachment `json:"attachments"`
}

func (f FilesAttached) apply(r *Run, _ Event) {
	r.Attachments = union(r.Attachments, f.Attachments)
	r.storeAttachments(f.Attachments)
}

// attachToRun records a [FilesAttached], unless there are no attachments.
func (d *decision) attachToRun(attachments []Attachment) {
	if len(attachments) > 0 {
		d.emitForRun(FilesAttached{Attachments: attachments})
	}
}

// attachToAnswer sends the files of an answer to the agent that gets the answer as mail. If there is no such agent, the
// answer leads to a new assignment, and the files go with that.
func (m *mailRules) attachToAnswer(item *Item, attachments []Attachment) {
	recipient := ChatAgent(m.run)
	if item.Kind == QuestionItem || item.Kind == PermissionItem {
		recipient = m.run.Agent(item.Agent)
	}
	if recipient == nil || !recipient.Live() || len(attachments) == 0 {
		m.attachToRun(attachments)
		return
	}
	m.post(recipient, Mail{
		Reason:      ForAnswer,
		Text:        "The person attached files to their answer.",
		Attachments: attachments,
		Steers:      recipient.getsAnswerInTurn(item),
	})
}

// storeAttachments lists attachments among the run's artifacts, so that they are kept and exported with the run.
func (r *Run) storeAttachments(attachments []Attachment) {
	for _, a := range attachments {
		id := ArtifactID(a.ID)
		put(&r.Artifacts, id, Artifact{ID: id, Name: a.Name, Size: a.Size})
	}
}
