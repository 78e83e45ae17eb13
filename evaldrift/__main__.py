from evaldrift.app.cli import as_program

as_program()
