package awl

func (c *checker) grant(Text) {}
