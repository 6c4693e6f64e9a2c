package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// profileText is a profile as its author wrote it. It is edited by lines, which keeps its comments and its layout.
type profileText struct {
	lines []string
	root  *yaml.Node
}

// earlierWarning is one that a probe wrote, and that this one will write again if it still holds.
var earlierWarning = regexp.MustCompile(`(?m)^# WARNING: .*\n?`)

func parseText(source []byte) (*profileText, error) {
	source = earlierWarning.ReplaceAll(source, nil)
	var document yaml.Node
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	if root.Style&yaml.FlowStyle != 0 || root.Content[0].Column > 1 { // JSON, or indented: no line could be added to it
		root.Style = 0
		return parseText([]byte(dump(&document)))
	}
	text := strings.TrimRight(strings.ReplaceAll(string(source), "\r\n", "\n"), "\n")
	return &profileText{strings.Split(strings.TrimSuffix(text, "\n..."), "\n"), root}, nil
}

func dump(node *yaml.Node) string {
	text, _ := yaml.Dump(node, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1)) // it was parsed, so it can be written
	return strings.TrimRight(string(text), "\n")
}

var variable = regexp.MustCompile(`\$(?:\$|\{?(\w+))`)

// variables are those that the profile uses other than in its promises.
func (t *profileText) variables() map[string]bool {
	used := map[string]bool{}
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		for _, match := range variable.FindAllStringSubmatch(node.Value, -1) {
			used[match[1]] = true
		}
		for _, child := range node.Content {
			walk(child)
		}
	}
	for entry := range slices.Chunk(t.root.Content, 2) {
		if entry[0].Value != "promises" {
			walk(entry[1])
		}
	}
	return used
}

func (t *profileText) complete(f *findings) string {
	missing := map[string][]finding{"delivery": f.delivery, "promises": f.promises}
	lines, end := slices.Clone(t.lines), len(t.lines)
	for i := len(t.root.Content) - 2; i >= 0; i -= 2 { // from the end, so that line numbers stay true
		key, value := t.root.Content[i], t.root.Content[i+1]
		if found, isOurs := missing[key.Value]; isOurs {
			for strings.TrimSpace(lines[end-1]) == "" || strings.HasPrefix(lines[end-1], "#") { // these belong to what follows
				end--
			}
			lines = slices.Replace(lines, key.Line-1, end, extend(t.lines[key.Line-1:end], key, value, found)...)
			delete(missing, key.Value)
		}
		end = key.Line - 1
	}
	for _, name := range []string{"delivery", "promises"} {
		if found, isMissing := missing[name]; isMissing {
			if !hasValue(found) {
				name = "# " + name
			}
			lines = slices.Concat(lines, []string{"", name + ":"}, write(found, &yaml.Node{}, "  "))
		}
	}
	if len(f.warnings) > 0 {
		lines = append(lines, "")
	}
	for _, warning := range f.warnings {
		lines = append(lines, "# WARNING: "+warning)
	}
	return strings.Join(lines, "\n") + "\n"
}

func hasValue(found []finding) bool {
	return slices.ContainsFunc(found, func(f finding) bool { return f.value != "" })
}

// extend adds to a section that the profile has. One in braces is first written out as a block.
func extend(lines []string, key, section *yaml.Node, found []finding) []string {
	if section.Style&yaml.FlowStyle == 0 && len(section.Content) > 0 {
		added := write(found, section, strings.Repeat(" ", section.Content[0].Column-1))
		return slices.Concat(lines, slices.DeleteFunc(added, func(line string) bool { // an earlier probe may have said it
			return strings.HasPrefix(strings.TrimSpace(line), "#") && slices.Contains(lines, line)
		}))
	}
	if len(section.Content) > 0 {
		head := &yaml.Node{Kind: yaml.ScalarNode, Value: key.Value, LineComment: cmp.Or(key.LineComment, section.LineComment)}
		block := &yaml.Node{Kind: yaml.MappingNode, Content: section.Content}
		lines = strings.Split(dump(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{head, block}}), "\n")
	} else if hasValue(found) {
		lines = slices.Concat([]string{strings.TrimSpace(key.Value + ": " + cmp.Or(key.LineComment, section.LineComment))}, lines[1:])
	}
	return slices.Concat(lines, write(found, section, "  "))
}

// write gives the lines for the keys that a section lacks, and a comment for each that it has wrong.
func write(found []finding, section *yaml.Node, indent string) (lines []string) {
	has := map[string]bool{}
	for entry := range slices.Chunk(section.Content, 2) {
		has[entry[0].Value] = true
	}
	for _, f := range found {
		switch {
		case has[f.key] && !f.differs:
		case has[f.key]:
			lines = append(lines, indent+"# "+f.key+" is kept, but is not what was seen: "+f.note)
		case f.value == "":
			lines = append(lines, indent+"# "+f.key+": "+f.note)
		case strings.Contains(f.value, ": "): // a mapping
			lines = append(lines, indent+f.key+": # "+f.note)
			for line := range strings.SplitSeq(f.value, "\n") {
				lines = append(lines, indent+"  "+line)
			}
		default:
			lines = append(lines, indent+f.key+": "+f.value+" # "+f.note)
		}
	}
	return lines
}
