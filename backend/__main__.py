from backend.cli import console

console()
