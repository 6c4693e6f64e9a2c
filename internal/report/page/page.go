// Package page is the shell of every HTML report: one page over one JSON
// document, either saved as a single offline file or served with its assets.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"strings"
)

//go:embed assets
var assets embed.FS

var (
	styles = []string{"uplot/uPlot.min.css", "page.css"}
	// Each kind's script follows these, if assets has one.
	sharedScripts = []string{"uplot/uPlot.iife.min.js", "page.js", "parts.js", "charts.js"}
	kindScripts   = map[string][]string{"run": {"story.js", "run.js"}, "suite": {"suite.js"}, "comparison": {"comparison.js"}}
)

// Page is a document, and the name of the function that draws it.
type Page struct {
	// Kind picks the function in the scripts' `pages`, which turns the document into elements.
	Kind     string
	Title    string
	Document any
	// Script is the product's own code for a kind that assets lacks. It sets pages[Kind].
	Script string
	// Poll is the address from which a served page fetches its document again, while that has the verdict "running".
	Poll string
}

// Save writes the page as one file that needs no other.
func (p Page) Save(path string) error {
	data, err := p.render(false)
	if err != nil {
		return err
	}
	return WriteFile(path, data)
}

// render refers to the assets if the page is served, and otherwise holds them. Its
// policy allows those very scripts and styles, and no request to any other host.
func (p Page) render(served bool) ([]byte, error) {
	document, err := json.Marshal(p.Document) // it escapes "<", so nothing in it can end the element
	if err != nil {
		return nil, err
	}
	var head, tail, hashes strings.Builder
	inline := func(to *strings.Builder, tag, code string) {
		sum := sha256.Sum256([]byte(code))
		fmt.Fprintf(&hashes, " 'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
		fmt.Fprintf(to, "<%s>%s</%[1]s>\n", tag, code)
	}
	include := func(to *strings.Builder, tag, reference string, names ...string) {
		for _, name := range names {
			if served {
				fmt.Fprintf(to, reference, AssetsPath+name)
			} else {
				code, _ := assets.ReadFile("assets/" + name)
				inline(to, tag, string(code))
			}
		}
	}
	const script = `<script src="%s"></script>` + "\n"
	include(&head, "style", `<link rel="stylesheet" href="%s">`+"\n", styles...)
	include(&tail, "script", script, sharedScripts...)
	include(&tail, "script", script, kindScripts[p.Kind]...)
	if p.Script != "" {
		inline(&tail, "script", p.Script)
	}
	own := "'none'"
	if served {
		own = "'self'"
		hashes.WriteString(" 'self'")
	}
	licence, _ := assets.ReadFile("assets/uplot/LICENSE")
	return fmt.Appendf(nil, shell, hashes.String(), own, html.EscapeString(p.Title), head.String(),
		html.EscapeString(p.Kind), html.EscapeString(p.Poll), document, tail.String(), licence), nil
}

const shell = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src%[1]s; style-src%[1]s; connect-src %s; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s · HookForge</title>
<link rel="icon" href="data:,">
%s</head>
<body data-kind="%s" data-poll="%s">
<main><noscript>This page draws itself with JavaScript. The same results are in the JSON and Markdown files beside it.</noscript></main>
<script type="application/json" id="document">%s</script>
%s<!-- The charts are drawn by uPlot.

%s-->
</body>
</html>
`

// WriteFile replaces a file in one step, so that a full disk or a kill leaves the old one whole.
func WriteFile(path string, data []byte) error {
	partial := path + ".partial"
	if err := os.WriteFile(partial, data, 0o644); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}
