package acp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// Option is a setting of a session, such as its model. It is empty if the agent does not list the setting.
type Option struct {
	Current string
	Choices []Choice
}

// Choice is a value that an [Option] can have.
type Choice struct {
	Value string
	Name  string // Name is what a person is shown.
}

// These are the categories of ACP's configuration options that muster sets.
const (
	categoryMode   = "mode"
	categoryModel  = "model"
	categoryEffort = "thought_level"
)

// sessionConfig changes the options of an open session, and keeps the agent's latest list of them.
type sessionConfig struct {
	rpc       *rpc
	sessionID string
	options   gjson.Result // options is ACP's configOptions array.
}

// configure sets the mode, model and effort that the launch asked for. reply is the agent's reply to session/new
// or session/load. The effort comes last, because each model has its own efforts.
func (c *Conn) configure(ctx context.Context, session *Session, reply gjson.Result) error {
	config := sessionConfig{rpc: &c.rpc, sessionID: session.ID, options: reply.Get("configOptions")}
	currentMode := config.option(categoryMode).Current
	if currentMode == "" { // Older agents list their modes apart from the options.
		currentMode = reply.Get("modes.currentModeId").Str
	}
	if mode := c.launch.mode; mode != "" && mode != currentMode {
		if err := config.setOrCallOlderMethod(ctx, categoryMode, mode); err != nil {
			return fmt.Errorf("put the agent in its %s mode: %w", mode, err)
		}
	}
	if err := config.setModel(ctx, session, c.launch.model, reply.Get("models")); err != nil {
		return err
	}
	if nameOf := c.launch.quirks.modelName; nameOf != nil {
		session.Model.Current = nameOf(session.Model.Current)
		for i, choice := range session.Model.Choices {
			session.Model.Choices[i].Value = nameOf(choice.Value)
		}
	}
	return config.setEffort(ctx, session, c.launch.effort)
}

// setModel sets the model unless it is empty, and fills in session.Model. olderList is the "models" field, in which
// agents listed their models before ACP had configuration options.
func (s *sessionConfig) setModel(ctx context.Context, session *Session, model string, olderList gjson.Result) error {
	session.Model = s.option(categoryModel)
	if session.Model.Choices == nil && olderList.Exists() {
		session.Model.Current = olderList.Get("currentModelId").Str
		for _, entry := range olderList.Get("availableModels").Array() {
			choice := Choice{Value: entry.Get("modelId").Str, Name: firstString(entry, "name", "modelId")}
			session.Model.Choices = append(session.Model.Choices, choice)
		}
	}
	if model == "" {
		return nil
	}
	err := s.setOrCallOlderMethod(ctx, categoryModel, model)
	switch {
	case isMethodNotFound(err):
		notice := fmt.Sprintf("this provider offers no choice of model, so %s is not used", model)
		session.Notices = append(session.Notices, notice)
	case err != nil:
		return fmt.Errorf("choose the model %s: %w", model, err)
	default:
		session.Model.Current = model
	}
	return nil
}

// setEffort sets the effort unless it is empty, and fills in session.Effort.
func (s *sessionConfig) setEffort(ctx context.Context, session *Session, effort string) error {
	session.Effort = s.option(categoryEffort)
	if effort == "" {
		return nil
	}
	var offered []string
	for _, choice := range session.Effort.Choices {
		offered = append(offered, choice.Value)
	}
	if offered == nil {
		notice := fmt.Sprintf("this provider offers no choice of effort for its model, so %s is not used", effort)
		session.Notices = append(session.Notices, notice)
		return nil
	}
	if !slices.Contains(offered, effort) {
		return fmt.Errorf("its model has no effort %q; choose one of %s", effort, strings.Join(offered, ", "))
	}
	if err := s.set(ctx, categoryEffort, effort); err != nil {
		return fmt.Errorf("choose the effort %s: %w", effort, err)
	}
	session.Effort.Current = effort
	return nil
}

// find returns the JSON of the option in a category, or an empty result if there is none. Some agents give an option no
// category, and use the category's name as the option's id instead.
func (s *sessionConfig) find(category string) gjson.Result {
	// In gjson's syntax, #(CONDITION) is the first item of an array that meets the condition.
	queries := []string{`#(id=="` + category + `")`, `#(category=="` + category + `")`}
	if category == categoryEffort {
		queries = append(queries, `#(id%"*effort")`) // This matches any id that ends in "effort".
	}
	for _, query := range queries {
		if option := s.options.Get(query); option.Exists() {
			return option
		}
	}
	return gjson.Result{}
}

// option returns the current value and the choices of the option in a category.
func (s *sessionConfig) option(category string) Option {
	found := s.find(category)
	option := Option{Current: found.Get("currentValue").Str}
	for _, entry := range found.Get("options").Array() {
		choices := []gjson.Result{entry} // An entry is either one choice or a group of choices.
		if group := entry.Get("options"); group.IsArray() {
			choices = group.Array()
		}
		for _, choice := range choices {
			name := firstString(choice, "name", "value")
			option.Choices = append(option.Choices, Choice{Value: choice.Get("value").Str, Name: name})
		}
	}
	return option
}

func (s *sessionConfig) set(ctx context.Context, category, value string) error {
	reply, err := s.rpc.call(ctx, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionValueId{
		SessionId: sdk.SessionId(s.sessionID),
		ConfigId:  sdk.SessionConfigId(s.find(category).Get("id").Str),
		Value:     sdk.SessionConfigValueId(value),
	})
	if options := reply.Get("configOptions"); options.IsArray() {
		s.options = options
	}
	return err
}

// setOrCallOlderMethod sets the mode or the model. If the agent has no such option, or lacks the method that sets
// options, it calls session/set_mode or session/set_model.
func (s *sessionConfig) setOrCallOlderMethod(ctx context.Context, category, value string) error {
	if s.find(category).Exists() {
		err := s.set(ctx, category, value)
		if !isMethodNotFound(err) { // The option was set, or the agent refused the value.
			return err
		}
	}
	params := map[string]string{"sessionId": s.sessionID, category + "Id": value}
	_, err := s.rpc.call(ctx, "session/set_"+category, params)
	return err
}
