package acp

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"
)

// Attachment is an image or another file that is sent with a prompt.
type Attachment struct {
	Name string
	Data []byte
	Path string // Path is an absolute path at which the agent can read the file. It may be empty.
}

// contentBlocks returns the blocks of a prompt. The text comes last, so that its last line is the prompt's last
// line. The exception is a slash command, which agents recognise only at the very start of a prompt.
func (c *Conn) contentBlocks(text string, attachments []Attachment) []sdk.ContentBlock {
	var blocks []sdk.ContentBlock
	for _, attachment := range attachments {
		blocks = append(blocks, c.attachmentBlock(attachment))
	}
	if strings.HasPrefix(text, "/") {
		return append([]sdk.ContentBlock{sdk.TextBlock(text)}, blocks...)
	}
	return append(blocks, sdk.TextBlock(text))
}

// attachmentBlock returns the best form of an attachment that the agent accepts. In order of preference, the forms are
// an image, an embedded text file, a link to the file, and plain text. If none of them will do, the attachment is left
// out, and both the agent and the person are told so.
func (c *Conn) attachmentBlock(a Attachment) sdk.ContentBlock {
	path := c.reader.paths.toAgent(a.Path)
	if path == "" {
		path = "/" + a.Name // An embedded file needs a URI, even if it is not on the disk.
	}
	uri := (&url.URL{Scheme: "file", Path: path}).String()
	mediaType := http.DetectContentType(a.Data)
	isText := utf8.Valid(a.Data) && !bytes.ContainsRune(a.Data, 0)
	switch {
	case c.agent.AcceptsImages && isSupportedImage(mediaType):
		return sdk.ImageBlock(base64.StdEncoding.EncodeToString(a.Data), mediaType)
	case isText && c.agent.AcceptsFiles:
		contents := &sdk.TextResourceContents{Uri: uri, Text: string(a.Data)}
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: contents})
	case a.Path != "":
		return sdk.ResourceLinkBlock(a.Name, uri)
	case isText:
		return sdk.TextBlock(fmt.Sprintf("The attached file %q contains:\n%s\n", a.Name, a.Data))
	}
	notice := fmt.Sprintf("The attachment %q was left out, because this agent cannot take %s.", a.Name, mediaType)
	c.reader.mu.Lock()
	defer c.reader.mu.Unlock()
	c.reader.out.add(Notice(notice))
	c.reader.out.deliver()
	return sdk.TextBlock(notice + "\n")
}

// isSupportedImage reports whether the media type is one of the image formats that model APIs accept.
func isSupportedImage(mediaType string) bool {
	switch mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return true
	}
	return false
}
