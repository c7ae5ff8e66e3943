package profile

import _ "embed"

//go:generate go test . -update

//go:embed settle.schema.json
var schemaJSON string

// Schema returns the JSON Schema of settle.yaml, for editors and linters.
// [Load] checks more than it can express.
func Schema() []byte { return []byte(schemaJSON) }
