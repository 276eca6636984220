from backend.cli.main import console

console()
