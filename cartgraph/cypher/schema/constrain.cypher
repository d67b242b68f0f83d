// Make a label's ids unique.
CREATE CONSTRAINT `Name` IF NOT EXISTS FOR (node:`Label`) REQUIRE node.id IS UNIQUE
