package limits

// CheckJSON refuses a document with more than items in one list or object, or more
// than [JSONElements] in all its lists. Call it before decoding: "{}," takes three
// bytes of text, but a whole struct in memory. Syntax is left for the decoder to check.
func CheckJSON(data []byte, items int) error {
	type container struct {
		isList bool
		items  int
	}
	var open []container
	elements := 0
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			if len(open) == Nesting {
				return TooMany("levels of nesting in the JSON", Nesting)
			}
			open = append(open, container{isList: c == '[', items: 1})
			if c == '[' {
				elements++
			}
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',':
			inner := &open[len(open)-1]
			inner.items++
			if inner.items > items {
				return TooMany("items in one JSON list or object", items)
			}
			if inner.isList {
				elements++
			}
		}
		if elements > JSONElements {
			return TooMany("elements in the JSON's lists", JSONElements)
		}
	}
	return nil
}
