package modaddr

import "strings"

// CallKey returns the key of the call that leads to a module, as modules.json has it.
// The key of "module.a.module.b" is "a.b", and that of "test.tests.x.run.r" is "test.tests.x.r".
func CallKey(module string) string {
	return strings.NewReplacer(".module.", ".", ".run.", ".").Replace("." + module)[1:]
}
