package record

// Declarations returns what has a role, and whether that is to be left as it is.
func Declarations() map[string]bool {
	isName := map[string]bool{}
	for declaration, r := range roles {
		isName[declaration] = r == asName
	}
	return isName
}
