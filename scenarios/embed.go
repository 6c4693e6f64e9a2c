// Package scenarios holds the scenario files and target profiles that are built into the binary.
package scenarios

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed *.yaml */*.yaml
var files embed.FS

// Folder is one kind of built-in file.
type Folder string

// The kinds of built-in file.
const (
	Suite    Folder = "."        // the scenarios of `run all`
	Examples Folder = "examples" // scenarios that are only ever taken by name
	Targets  Folder = "targets"
)

// Names lists the folder's files, without their extension.
func (f Folder) Names() []string {
	paths, _ := fs.Glob(files, f.file("*")) // the pattern is well formed
	for i, p := range paths {
		paths[i] = strings.TrimSuffix(path.Base(p), ".yaml")
	}
	return paths
}

// Read returns the file that has one of Names.
func (f Folder) Read(name string) (data []byte, found bool) {
	data, err := files.ReadFile(f.file(name))
	return data, err == nil && path.Base(name) == name
}

// Path is where a file stands in the source tree.
func (f Folder) Path(name string) string { return path.Join("scenarios", f.file(name)) }

func (f Folder) file(name string) string { return path.Join(string(f), name+".yaml") }
