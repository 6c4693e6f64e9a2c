package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/xeipuuv/gojsonschema"

	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/scenarios"
)

const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaErrors(kind, text string) []gojsonschema.ResultError {
	var document yamlfile.JSON
	must(0, must(yamlfile.Parse(kind, []byte(text))).Decode(&document))
	schema := gojsonschema.NewBytesLoader(must(scenario.Schemas[kind]()))
	return must(gojsonschema.Validate(schema, gojsonschema.NewBytesLoader(document))).Errors()
}

// checkFile holds a file to both the program and the schema. It may use traffic.csv and payloads/*.json.
func checkFile(t *testing.T, kind, text string) {
	folder(t, map[string]string{"file.yaml": text, "traffic.csv": "time\n0\n60\n", "payloads/order.json": "{}"})
	if kind == "target" {
		profile, err := target.Load("file.yaml")
		if err == nil {
			_, err = scenario.DescribeTarget(profile)
		}
		if err != nil {
			t.Fatal(err)
		}
	} else {
		s := mustLoad(t, "file.yaml")
		folder(t, map[string]string{"file.yaml": saved(t, s)})
		equal(t, mustLoad(t, "file.yaml").Header(), s.Header())
	}
	for _, problem := range schemaErrors(kind, text) {
		t.Error("the schema refuses it:", problem)
	}
}

func TestBuiltIns(t *testing.T) {
	seen := map[string]bool{}
	for folder, kind := range map[scenarios.Folder]string{scenarios.Suite: "scenario", scenarios.Examples: "scenario", scenarios.Targets: "target"} {
		if len(folder.Names()) == 0 {
			t.Errorf("%s is empty", folder)
		}
		for _, name := range folder.Names() {
			if seen[name] {
				t.Errorf("two built-ins are named %s, so show could print only one", name)
			}
			seen[name] = true
			text, _ := folder.Read(name)
			t.Run(name, func(t *testing.T) { checkFile(t, kind, string(text)) })
		}
	}
}

var markedBlock = regexp.MustCompile("(?ms)^ *```yaml\n( *# (scenario|profile)\\b.*?)^ *```")

func TestFilesInTheManual(t *testing.T) {
	blocks := 0
	for _, page := range append(must(filepath.Glob(root+"/docs/*.md")), must(filepath.Glob(root+"/*.md"))...) {
		text := string(must(os.ReadFile(page)))
		for _, at := range markedBlock.FindAllStringSubmatchIndex(text, -1) {
			blocks++
			kind := strings.Replace(text[at[4]:at[5]], "profile", "target", 1)
			place := fmt.Sprint(filepath.Base(page), ":", 1+strings.Count(text[:at[2]], "\n"))
			t.Run(place, func(t *testing.T) { checkFile(t, kind, text[at[2]:at[3]]) })
		}
	}
	if blocks == 0 {
		t.Error("found no marked block")
	}
}

func TestCommittedSchemasAreCurrent(t *testing.T) {
	for kind, generate := range scenario.Schemas {
		path := "schemas/" + kind + ".schema.json"
		if string(must(os.ReadFile(filepath.Join(root, path)))) != string(must(generate())) {
			t.Errorf("out of date: go run ./cmd/hookforge schema %s > %s", kind, path)
		}
	}
}

func TestSchemasRefuseMistakes(t *testing.T) {
	for text, kind := range map[string]string{
		"seed: 1":                                                 "scenario",
		"load: [{rate: 200, for: 1s}]":                            "scenario",
		"load: [{rate: 200/s, for: 1}]":                           "scenario",
		oneSecond + "lod: []":                                     "scenario",
		oneSecond + "arrivals: random":                            "scenario",
		oneSecond + "must_fail: [loss]":                           "scenario",
		oneSecond + "endpoints: [{count: 0}]":                     "scenario",
		oneSecond + "endpoints: [{rules: [{fault: hang}]}]":       "scenario",
		oneSecond + "endpoints: [{rules: [{delay: {p50: 1ms}}]}]": "scenario",
		"url: http://127.0.0.1":                                   "target",
		"publish: {reqest: POST /}":                               "target",
	} {
		if len(schemaErrors(kind, text)) == 0 {
			t.Errorf("the %s schema takes %q", kind, text)
		}
	}
}

func TestStatedLimitsAreTheRealOnes(t *testing.T) {
	page := string(must(os.ReadFile(root + "/docs/limits.md")))
	size := func(bytes units.Size) string { return fmt.Sprint(int64(bytes>>20), " MB") }
	for what, limit := range map[string]string{
		"File size":                   size(yamlfile.MaxSize),
		"Text, aliases expanded":      size(yamlfile.MaxText),
		"Values, aliases expanded":    humanize.Comma(yamlfile.MaxValues),
		"Levels of nesting":           humanize.Comma(yamlfile.MaxDepth),
		"Events":                      humanize.Comma(loadgen.MaxEvents),
		"Rate":                        humanize.Comma(int64(loadgen.MaxRate)) + "/s",
		"Length of the load":          fmt.Sprint(loadgen.MaxDuration.Hours()/24, " days"),
		"Groups":                      humanize.Comma(scenario.MaxGroups),
		"Endpoints":                   humanize.Comma(scenario.MaxEndpoints),
		"Sum of the weights":          humanize.Comma(scenario.MaxWeight),
		"Characters in a name":        humanize.Comma(scenario.MaxNameLength),
		"`service.replicas`":          humanize.Comma(target.MaxReplicas),
		"`service.max_attempts`":      humanize.Comma(target.MaxAttempts),
		"One payload":                 size(loadgen.MaxSize),
		"Payload files, in all":       size(loadgen.MaxFileBytes),
		"Payloads in those files":     humanize.Comma(loadgen.MaxFilePayloads),
		"Rows in all logs":            humanize.Comma(loadgen.MaxReplayed),
		"One row":                     size(loadgen.MaxRow),
		"Rows out of order":           humanize.Comma(loadgen.ReorderWindow),
		"Events that a log can route": humanize.Comma(loadgen.MaxRouted),
	} {
		if row := "| " + what + " | " + limit + " |"; !strings.Contains(page, row) {
			t.Errorf("docs/limits.md lacks the row %s", row)
		}
	}
}
