"""Sets up Django, calls one function with JSON arguments, and prints its result as JSON."""

import json
import sys
from pkgutil import resolve_name

import django

if __name__ == "__main__":
    django.setup()
    print(json.dumps(resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))
