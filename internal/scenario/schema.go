package scenario

import (
	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Schemas makes the JSON Schema of each kind of file.
var Schemas = map[string]func() ([]byte, error){
	"scenario": func() ([]byte, error) { return yamlfile.Schema[Scenario]("HookForge scenario") },
	"target":   func() ([]byte, error) { return yamlfile.Schema[target.Profile]("HookForge target profile") },
}

// JSONSchemaExtend lets editors complete the names of checks.
func (Scenario) JSONSchemaExtend(schema *jsonschema.Schema) {
	names := schema.Properties.Value("must_fail").Items
	for _, name := range check.Names() {
		names.Enum = append(names.Enum, name)
	}
}
